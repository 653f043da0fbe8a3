//! Base64 of RFC 4648.

use data_encoding::{BASE64, BASE64_NOPAD};

use crate::{from_c, Sink};

#[no_mangle]
unsafe extern "C" fn surefoot_base64_encode(bytes: *const u8, size: usize, out: Sink) {
    out.put(BASE64.encode(from_c(bytes, size)).as_bytes());
}

/// Padding is optional, and `base64` breaks its lines.
#[no_mangle]
unsafe extern "C" fn surefoot_base64_decode(text: *const u8, size: usize, out: Sink) -> bool {
    let mut digits = from_c(text, size).to_vec();
    digits.retain(|byte| !byte.is_ascii_whitespace());
    while digits.last() == Some(&b'=') {
        digits.pop();
    }
    BASE64_NOPAD
        .decode(&digits)
        .map(|bytes| out.put(&bytes))
        .is_ok()
}
