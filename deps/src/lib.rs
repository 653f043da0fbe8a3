//! Links the pinned Rust dependencies into one static library.
//!
//! The modules hold C entry points that the crates lack. A `glue.h` in the folder that
//! uses them declares them.

pub use llguidance::ffi::*;

mod base64;
mod bert;
mod csv;
mod dictation;
mod diff;
mod encoding;
mod images;
mod keywords;
mod matcher;
mod meter;
mod swallowing;
mod validator;

use std::ffi::{c_char, c_void, CString};

/// Where C takes a result whose size it cannot know.
#[repr(C)]
struct Sink {
    take: unsafe extern "C" fn(*mut c_void, *const u8, usize),
    target: *mut c_void,
}

impl Sink {
    unsafe fn put(&self, bytes: &[u8]) {
        (self.take)(self.target, bytes.as_ptr(), bytes.len());
    }
}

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

/// An empty `std::string_view` may have a null pointer.
unsafe fn from_c<'a>(bytes: *const u8, size: usize) -> &'a [u8] {
    if size == 0 {
        &[]
    } else {
        std::slice::from_raw_parts(bytes, size)
    }
}
