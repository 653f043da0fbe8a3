//! The jsonschema crate's validator. Values cross the boundary as JSON text, and so do errors.

use std::ffi::{c_char, CStr};
use std::panic::{catch_unwind, set_hook, AssertUnwindSafe};
use std::ptr::null_mut;
use std::sync::{Once, OnceLock};

use jsonschema::error::ValidationErrorKind as Kind;
use jsonschema::{PatternOptions, ValidationError, Validator};
use serde_json::{json, Value};

/// The crate ignores a format under a draft that is older than the format, so each is checked under the newest.
const LATER_FORMATS: [&str; 9] = [
    "duration",
    "idn-hostname",
    "iri",
    "iri-reference",
    "json-pointer",
    "relative-json-pointer",
    "uri-reference",
    "uri-template",
    "uuid",
];

fn has_later_format(index: usize, text: &str) -> bool {
    static CHECKS: [OnceLock<Option<Validator>>; 9] = [const { OnceLock::new() }; 9];
    let build = || {
        let options = jsonschema::options().should_validate_formats(true);
        options.build(&json!({"format": LATER_FORMATS[index]})).ok()
    };
    let check = CHECKS[index].get_or_init(build).as_ref();
    check.is_some_and(|check| check.is_valid(&json!(text)))
}

fn describe(error: &ValidationError) -> Value {
    let mut report = json!({
        "pointer": error.instance_path().as_str(),
        "keyword": error.kind().keyword(),
        "location": error.schema_path().as_str(),
        "message": error.masked_with("the value").to_string(),
    });
    match error.kind() {
        Kind::AnyOf { context } | Kind::OneOfNotValid { context } => {
            let branch = |errors: &Vec<_>| errors.iter().map(describe).collect::<Value>();
            report["branches"] = context.iter().map(branch).collect();
        }
        Kind::AdditionalProperties { unexpected } | Kind::UnevaluatedProperties { unexpected } => {
            report["key"] = json!(unexpected.first());
        }
        Kind::PropertyNames { error } => report["key"] = error.instance().as_ref().clone(),
        _ => {}
    }
    report
}

/// Parses `text` and runs `action` on it. Returns null, or the report of a failure or a panic.
fn report(text: &CStr, action: impl FnOnce(&Value) -> Result<(), Value>) -> *mut c_char {
    // Rust would also print the panic. The hook belongs to this library's own copy of std.
    static SILENCE: Once = Once::new();
    SILENCE.call_once(|| set_hook(Box::new(|_| {})));
    let run = || match serde_json::from_slice(text.to_bytes()) {
        Ok(value) => action(&value),
        Err(error) => Err(json!({"message": error.to_string()})),
    };
    catch_unwind(AssertUnwindSafe(run))
        .unwrap_or_else(|_| Err(json!({"message": "the validator failed"})))
        .map_or_else(|error| crate::to_c(&error.to_string()), |()| null_mut())
}

#[no_mangle]
unsafe extern "C" fn surefoot_validator_new(
    schema: *const c_char,
    regex_bytes: usize,
    regex_steps: usize,
    out: &mut *mut Validator,
) -> *mut c_char {
    report(CStr::from_ptr(schema), |schema| {
        let patterns = PatternOptions::fancy_regex()
            .size_limit(regex_bytes)
            .backtrack_limit(regex_steps);
        let mut options = jsonschema::options()
            .offline()
            .should_validate_formats(true)
            .with_pattern_options(patterns);
        for (index, name) in LATER_FORMATS.into_iter().enumerate() {
            options = options.with_format(name, move |text: &str| has_later_format(index, text));
        }
        let validator = options.build(schema).map_err(|error| describe(&error))?;
        *out = Box::into_raw(Box::new(validator));
        Ok(())
    })
}

#[no_mangle]
unsafe extern "C" fn surefoot_validator_check(
    validator: &Validator,
    instance: *const c_char,
) -> *mut c_char {
    report(CStr::from_ptr(instance), |instance| {
        if validator.is_valid(instance) {
            return Ok(());
        }
        validator
            .validate(instance)
            .map_err(|error| describe(&error))
    })
}

#[no_mangle]
extern "C" fn surefoot_validator_free(_validator: Box<Validator>) {}
