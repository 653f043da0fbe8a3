//! llguidance's parser, as a matcher whose first failure is for good. llguidance's own matcher has no bound on dictated
//! text, does not say whether a grammar can roll back, and serves a cached mask from before a rollback.

use std::ffi::c_char;
use std::panic::AssertUnwindSafe;
use std::ptr::null_mut;
use std::slice::{from_raw_parts, from_raw_parts_mut};
use std::sync::Arc;

use llguidance::api::TopLevelGrammar;
use llguidance::ffi::LlgConstraintInit;
use llguidance::panic_utils::catch_unwind;
use llguidance::{CancellationHandle, TokenParser};

use crate::dictation;
use crate::swallowing::{self, Swallowers};

pub struct Matcher {
    parser: Result<TokenParser, String>,
    swallowers: Arc<Swallowers>,
    dictated_bytes: usize,
    /// Whether the text that is dictated from here has been looked down.
    checked: bool,
}

impl Matcher {
    /// After a failure the result is the default.
    fn run<T: Default>(&mut self, call: impl FnOnce(&mut TokenParser) -> Result<T, String>) -> T {
        let Ok(parser) = &mut self.parser else {
            return T::default();
        };
        let result = catch_unwind(AssertUnwindSafe(|| Ok(call(parser))));
        result
            .map_err(reason)
            .and_then(|r| r)
            .unwrap_or_else(|error| {
                self.parser = Err(error);
                T::default()
            })
    }

    /// For a call in which llguidance follows dictated text.
    fn run_ahead<T: Default>(
        &mut self,
        call: impl FnOnce(&mut TokenParser) -> Result<T, String>,
    ) -> T {
        let (swallowers, most_bytes) = (self.swallowers.clone(), self.dictated_bytes);
        let checked = std::mem::replace(&mut self.checked, true);
        self.run(|parser| {
            if !checked {
                dictation::check(parser, &swallowers, most_bytes)?;
            }
            call(parser)
        })
    }
}

fn reason(error: impl ToString) -> String {
    error.to_string()
}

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
    dictated_bytes: usize,
    can_rollback: &mut bool,
) -> Box<Matcher> {
    let lark = String::from_utf8_lossy(from_raw_parts(lark, size));
    let parser = init.build_parser(TopLevelGrammar::from_lark(lark.to_string()));
    let mut matcher = Matcher {
        parser: parser.map_err(reason),
        swallowers: Arc::default(),
        dictated_bytes,
        checked: false,
    };
    let swallowers = matcher.run(|tokens| {
        tokens.start_without_prompt();
        tokens.enable_cancellation();
        *can_rollback = tokens.parser.grammar().lexer_spec().can_rollback();
        Ok(swallowing::find(&lark, tokens.parser.grammar()))
    });
    if let Some(swallowers) = swallowers {
        matcher.swallowers = Arc::new(swallowers);
        // A grammar that leads straight into one is refused at once.
        matcher.run_ahead(|_| Ok(()));
    }
    Box::new(matcher)
}

#[no_mangle]
extern "C" fn surefoot_matcher_clone(matcher: &Matcher) -> Box<Matcher> {
    let parser = matcher.parser.as_ref();
    Box::new(Matcher {
        parser: parser.map(TokenParser::deep_clone).map_err(String::clone),
        swallowers: matcher.swallowers.clone(),
        dictated_bytes: matcher.dictated_bytes,
        checked: matcher.checked,
    })
}

#[no_mangle]
extern "C" fn surefoot_matcher_free(_matcher: Box<Matcher>) {}

#[no_mangle]
extern "C" fn surefoot_cancellation_new(matcher: &Matcher) -> Box<CancellationHandle> {
    let parser = matcher.parser.as_ref().ok();
    let handle = parser.and_then(TokenParser::cancellation_handle);
    Box::new(handle.unwrap_or_default())
}

#[no_mangle]
extern "C" fn surefoot_cancellation_request(handle: &CancellationHandle) {
    handle.cancel();
}

#[no_mangle]
extern "C" fn surefoot_cancellation_free(_handle: Box<CancellationHandle>) {}

#[no_mangle]
extern "C" fn surefoot_matcher_error(matcher: &Matcher) -> *mut c_char {
    let error = matcher.parser.as_ref().err();
    error.map_or(null_mut(), |error| crate::to_c(error))
}

#[no_mangle]
unsafe extern "C" fn surefoot_matcher_mask(
    matcher: &mut Matcher,
    out: *mut u32,
    words: usize,
) -> u64 {
    matcher.run_ahead(|parser| {
        let mask = if parser.stopped() {
            parser.token_env.tok_trie().eos_token_set()
        } else {
            parser.compute_mask().map_err(reason)?
        };
        from_raw_parts_mut(out, words).copy_from_slice(&mask.as_slice()[..words]);
        Ok(parser.last_step_stats().lexer_cost)
    })
}

#[no_mangle]
extern "C" fn surefoot_matcher_complete(matcher: &mut Matcher) -> bool {
    matcher.run(|parser| Ok(parser.is_accepting()))
}

#[no_mangle]
extern "C" fn surefoot_matcher_advance(matcher: &mut Matcher, token: u32) -> bool {
    matcher.checked = false;
    matcher.run(|parser| {
        parser.consume_token(token).map_err(reason)?;
        parser.check_stop().map_err(reason)?;
        Ok(true)
    })
}

#[no_mangle]
unsafe extern "C" fn surefoot_matcher_accepted(
    matcher: &mut Matcher,
    tokens: *const u32,
    count: usize,
) -> usize {
    let tokens = from_raw_parts(tokens, count);
    matcher.run(|parser| parser.validate_tokens_raw(tokens).map_err(reason))
}

#[no_mangle]
unsafe extern "C" fn surefoot_matcher_forced_bytes(
    matcher: &mut Matcher,
    out: *mut u8,
    capacity: usize,
) -> usize {
    let bytes = matcher.run_ahead(|parser| Ok(parser.force_bytes()));
    copy_out(&bytes, out, capacity)
}

#[no_mangle]
unsafe extern "C" fn surefoot_matcher_forced_tokens(
    matcher: &mut Matcher,
    out: *mut u32,
    capacity: usize,
) -> usize {
    let tokens = matcher.run_ahead(|parser| Ok(parser.compute_ff_tokens()));
    copy_out(&tokens, out, capacity)
}

#[no_mangle]
extern "C" fn surefoot_matcher_rollback(matcher: &mut Matcher, count: usize) -> bool {
    matcher.checked = false;
    matcher.run(|tokens| {
        tokens.parser.invalidate_bias_cache();
        tokens.rollback(count).map_err(reason)?;
        Ok(true)
    })
}
