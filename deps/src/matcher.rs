//! llguidance's matcher. Its own C API neither says whether a grammar can roll back nor clears the cached mask when
//! it does, so a mask from an abandoned draft could be served again.

use std::ffi::c_char;
use std::ptr::null_mut;
use std::slice::{from_raw_parts, from_raw_parts_mut};

use llguidance::api::TopLevelGrammar;
use llguidance::ffi::LlgConstraintInit;
use llguidance::{CancellationHandle, Matcher};

unsafe fn copy_out<T: Copy>(values: &[T], out: *mut T, capacity: usize) -> usize {
    let count = values.len().min(capacity);
    from_raw_parts_mut(out, count).copy_from_slice(&values[..count]);
    count
}

#[no_mangle]
unsafe extern "C" fn surefoot_matcher_new(
    init: &LlgConstraintInit,
    lark: *const u8,
    size: usize,
    can_rollback: &mut bool,
) -> Box<Matcher> {
    let lark = String::from_utf8_lossy(from_raw_parts(lark, size)).into_owned();
    let parser = init.build_parser(TopLevelGrammar::from_lark(lark));
    *can_rollback = parser
        .as_ref()
        .is_ok_and(|tokens| tokens.parser.grammar().lexer_spec().can_rollback());
    Box::new(Matcher::new(parser).into_cancellable())
}

#[no_mangle]
extern "C" fn surefoot_matcher_clone(matcher: &Matcher) -> Box<Matcher> {
    Box::new(matcher.deep_clone())
}

#[no_mangle]
extern "C" fn surefoot_matcher_free(_matcher: Box<Matcher>) {}

#[no_mangle]
extern "C" fn surefoot_cancellation_new(matcher: &Matcher) -> Box<CancellationHandle> {
    Box::new(matcher.cancellation_handle().unwrap_or_default())
}

#[no_mangle]
extern "C" fn surefoot_cancellation_request(handle: &CancellationHandle) {
    handle.cancel();
}

#[no_mangle]
extern "C" fn surefoot_cancellation_free(_handle: Box<CancellationHandle>) {}

#[no_mangle]
extern "C" fn surefoot_matcher_error(matcher: &Matcher) -> *mut c_char {
    matcher
        .get_error()
        .map_or(null_mut(), |error| crate::to_c(&error))
}

#[no_mangle]
unsafe extern "C" fn surefoot_matcher_mask(
    matcher: &mut Matcher,
    out: *mut u32,
    words: usize,
) -> u64 {
    if let Ok(mask) = matcher.compute_mask_or_eos() {
        from_raw_parts_mut(out, words).copy_from_slice(&mask.as_slice()[..words]);
    }
    matcher
        .last_step_stats()
        .map_or(0, |stats| stats.lexer_cost)
}

#[no_mangle]
extern "C" fn surefoot_matcher_complete(matcher: &mut Matcher) -> bool {
    matcher.is_accepting().unwrap_or(false)
}

#[no_mangle]
extern "C" fn surefoot_matcher_advance(matcher: &mut Matcher, token: u32) -> bool {
    matcher.consume_token(token).is_ok()
}

#[no_mangle]
unsafe extern "C" fn surefoot_matcher_accepted(
    matcher: &mut Matcher,
    tokens: *const u32,
    count: usize,
) -> usize {
    matcher
        .validate_tokens(from_raw_parts(tokens, count))
        .unwrap_or(0)
}

#[no_mangle]
unsafe extern "C" fn surefoot_matcher_forced_bytes(
    matcher: &mut Matcher,
    out: *mut u8,
    capacity: usize,
) -> usize {
    copy_out(&matcher.compute_ff_bytes(), out, capacity)
}

#[no_mangle]
unsafe extern "C" fn surefoot_matcher_forced_tokens(
    matcher: &mut Matcher,
    out: *mut u32,
    capacity: usize,
) -> usize {
    copy_out(&matcher.compute_ff_tokens(), out, capacity)
}

#[no_mangle]
extern "C" fn surefoot_matcher_rollback(matcher: &mut Matcher, count: usize) -> bool {
    matcher.invalidate_bias_cache();
    matcher.rollback(count).is_ok()
}
