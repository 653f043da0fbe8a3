//! The differences between two texts.

use std::time::Duration;

use similar::TextDiff;

use crate::{from_c, Sink};

/// Past its time limit the diff is still right, but longer than it need be.
#[no_mangle]
unsafe extern "C" fn surefoot_diff(
    old: *const u8,
    old_size: usize,
    new: *const u8,
    new_size: usize,
    out: Sink,
) {
    let old = String::from_utf8_lossy(from_c(old, old_size));
    let new = String::from_utf8_lossy(from_c(new, new_size));
    // As for `patch`, a lone carriage return ends no line.
    let old: Vec<&str> = old.split_inclusive('\n').collect();
    let new: Vec<&str> = new.split_inclusive('\n').collect();
    let diff = TextDiff::configure()
        .timeout(Duration::from_secs(2))
        .newline_terminated(true)
        .diff_slices(&old, &new);
    out.put(diff.unified_diff().to_string().as_bytes());
}
