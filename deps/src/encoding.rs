//! Bytes to text and back, by the Encoding Standard, and Unicode's canonical composition.

use std::ffi::{c_char, CStr};
use std::slice::from_raw_parts_mut;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Decoder, DecoderResult, EncoderResult, Encoding, UTF_16BE, UTF_16LE};
use icu_normalizer::properties::CanonicalCompositionBorrowed;

use crate::from_c;

/// How much the detector reads, from the first byte that is not ASCII. It is slow.
const SAMPLE_BYTES: usize = 4096;

#[repr(C)]
struct Name {
    text: *const u8,
    size: usize,
}

fn name_of(encoding: &'static Encoding) -> Name {
    Name {
        text: encoding.name().as_ptr(),
        size: encoding.name().len(),
    }
}

unsafe fn labelled(label: *const c_char) -> Option<&'static Encoding> {
    Encoding::for_label_no_replacement(CStr::from_ptr(label).to_bytes())
}

#[repr(C)]
struct Utf8Scan {
    valid: usize,
    invalid: usize,
}

#[no_mangle]
unsafe extern "C" fn surefoot_utf8_scan(bytes: *const u8, size: usize) -> Utf8Scan {
    let error = std::str::from_utf8(from_c(bytes, size)).err();
    Utf8Scan {
        valid: error.map_or(size, |error| error.valid_up_to()),
        invalid: error.and_then(|error| error.error_len()).unwrap_or(0),
    }
}

#[no_mangle]
unsafe extern "C" fn surefoot_encoding_guess(
    bytes: *const u8,
    size: usize,
    mark_bytes: &mut usize,
) -> Name {
    let bytes = from_c(bytes, size);
    let encoding;
    (encoding, *mark_bytes) = Encoding::for_bom(bytes).unwrap_or_else(|| {
        let end = size.min(Encoding::ascii_valid_up_to(bytes) + SAMPLE_BYTES);
        let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
        detector.feed(&bytes[..end], end == size);
        // A Western domain settles the doubtful cases, such as a lone £, for Windows-1252.
        (detector.guess(Some(b"uk"), Utf8Detection::Allow), 0)
    });
    name_of(encoding)
}

#[no_mangle]
unsafe extern "C" fn surefoot_decoder_new(label: *const c_char) -> Option<Box<Decoder>> {
    labelled(label).map(|encoding| Box::new(encoding.new_decoder()))
}

#[no_mangle]
extern "C" fn surefoot_decoder_encoding(decoder: &Decoder) -> Name {
    name_of(decoder.encoding())
}

#[no_mangle]
unsafe extern "C" fn surefoot_decoder_push(
    decoder: &mut Decoder,
    bytes: *const u8,
    size: usize,
    last: bool,
    out: *mut u8,
    capacity: usize,
) -> usize {
    let (mut rest, out) = (from_c(bytes, size), from_raw_parts_mut(out, capacity));
    let mut filled = 0;
    loop {
        let (result, read, written) =
            decoder.decode_to_utf8_without_replacement(rest, &mut out[filled..], last);
        rest = &rest[read..];
        filled += written;
        if !matches!(result, DecoderResult::Malformed(..)) {
            return filled;
        }
        out[filled] = 0xFF;
        filled += 1;
    }
}

#[no_mangle]
extern "C" fn surefoot_decoder_free(_decoder: Box<Decoder>) {}

#[no_mangle]
unsafe extern "C" fn surefoot_encode(
    label: *const c_char,
    text: *const u8,
    size: usize,
    out: *mut u8,
    filled: &mut usize,
) -> bool {
    let (Some(encoding), Ok(text)) = (labelled(label), std::str::from_utf8(from_c(text, size)))
    else {
        return false;
    };
    let out = from_raw_parts_mut(out, *filled);
    // The standard has no encoder for UTF-16.
    if encoding == UTF_16LE || encoding == UTF_16BE {
        *filled = 0;
        for unit in text.encode_utf16() {
            let pair = if encoding == UTF_16LE {
                unit.to_le_bytes()
            } else {
                unit.to_be_bytes()
            };
            out[*filled..][..2].copy_from_slice(&pair);
            *filled += 2;
        }
        return true;
    }
    let result;
    (result, _, *filled) = encoding
        .new_encoder()
        .encode_from_utf8_without_replacement(text, out, true);
    result == EncoderResult::InputEmpty
}

#[no_mangle]
unsafe extern "C" fn surefoot_compose(pair: *const u8, size: usize) -> u32 {
    let mut characters = std::str::from_utf8(from_c(pair, size))
        .unwrap_or("")
        .chars();
    characters
        .next()
        .zip(characters.next())
        .and_then(|(first, second)| CanonicalCompositionBorrowed::new().compose(first, second))
        .map_or(0, u32::from)
}
