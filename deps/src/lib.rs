//! Links the pinned Rust dependencies into one static library.
//!
//! The modules hold C entry points that the crates lack. `src/constraint/glue.h` declares them.

pub use llguidance::ffi::*;

mod matcher;
mod validator;

use std::ffi::{c_char, CString};

/// Hands a text to C, which returns it to `surefoot_text_free`.
fn to_c(text: &str) -> *mut c_char {
    CString::new(text.replace('\0', "\\0"))
        .unwrap_or_default()
        .into_raw()
}

#[no_mangle]
unsafe extern "C" fn surefoot_text_free(text: *mut c_char) {
    drop(CString::from_raw(text));
}
