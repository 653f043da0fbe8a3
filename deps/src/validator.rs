//! The jsonschema crate's validator. Values cross the boundary as JSON text, and so do errors.

use std::collections::{HashMap, HashSet};
use std::ffi::{c_char, CStr};
use std::panic::{catch_unwind, set_hook, AssertUnwindSafe};
use std::ptr::{from_ref, null_mut};
use std::sync::{Once, OnceLock};

use jsonschema::error::ValidationErrorKind as Kind;
use jsonschema::{PatternOptions, ValidationError, Validator};
use serde_json::{json, Value};

use crate::keywords::{self, KEY_BACKTRACKING};
use crate::meter::{self, Metered, Tariff};

/// What may be spent on the errors of one instance, which nested alternatives multiply.
const MOST_ERRORS: usize = 5000;
const MOST_QUOTED_VALUES: usize = 1 << 19;

pub struct Judge {
    validator: Validator<Metered>,
    tariff: Tariff,
}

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

/// Calls `visit` with every member of every object.
fn each_member<'a>(value: &'a Value, visit: &mut impl FnMut(&'a str, &'a Value)) {
    for (name, inner) in value.as_object().into_iter().flatten() {
        visit(name, inner);
        each_member(inner, visit);
    }
    for item in value.as_array().into_iter().flatten() {
        each_member(item, visit);
    }
}

fn build(schema: &Value, regex_bytes: usize) -> Result<Judge, Value> {
    let mut key_patterns = HashSet::new();
    let mut quoted = 1; // an error holds a copy of its keyword's value
    each_member(schema, &mut |name, value| match (name, value) {
        ("patternProperties", Value::Object(patterns)) => key_patterns.extend(patterns.keys()),
        ("enum" | "const" | "not", _) => quoted = quoted.max(meter::weight(value)),
        _ => {}
    });
    let key_cost = |source: &&String| keywords::key_cost(source, regex_bytes);
    let tariff = Tariff {
        key: 1 + key_patterns.iter().map(key_cost).sum::<usize>(),
        most_errors: (MOST_QUOTED_VALUES / quoted).clamp(4, MOST_ERRORS),
    };

    let patterns = PatternOptions::fancy_regex()
        .size_limit(regex_bytes)
        .backtrack_limit(KEY_BACKTRACKING);
    let mut options = jsonschema::options_for::<Metered>()
        .offline()
        .should_validate_formats(true)
        .with_pattern_options(patterns);
    for (index, name) in LATER_FORMATS.into_iter().enumerate() {
        options = options.with_format(name, move |text: &str| has_later_format(index, text));
    }
    match keywords::add_to(options, regex_bytes).build(schema) {
        Ok(validator) => Ok(Judge { validator, tariff }),
        Err(error) => {
            let mut report = describe(&error);
            if matches!(error.kind(), Kind::Custom { .. }) {
                report["pointer"] = report["location"].clone();
            }
            Err(report)
        }
    }
}

/// The value that was blamed most often, as that count and a JSON pointer. Of equals it is the last.
fn most_blamed(value: &Value, blame: &HashMap<*const Value, usize>) -> (usize, String) {
    let mut best = (blame.get(&from_ref(value)).map_or(0, |n| *n), String::new());
    let mut consider = |step: &dyn Fn() -> String, inner| {
        let (count, pointer) = most_blamed(inner, blame);
        if count >= best.0.max(1) {
            best = (count, format!("/{}{pointer}", step()));
        }
    };
    for (name, inner) in value.as_object().into_iter().flatten() {
        consider(&|| name.replace('~', "~0").replace('/', "~1"), inner);
    }
    for (index, item) in value.as_array().into_iter().flatten().enumerate() {
        consider(&|| index.to_string(), item);
    }
    best
}

/// Where an invalid instance is at fault. If the errors multiply, they do so at the value to which every
/// alternative leads.
fn locate(judge: &Judge, instance: &Value, mut work: usize) -> Value {
    let first_error = || judge.validator.validate(meter::node(instance)).err();
    if let Some(Some(error)) = meter::within(&mut work, judge.tariff, first_error) {
        return describe(&error);
    }
    json!({
        "pointer": most_blamed(instance, &meter::take_blame()).1,
        "keyword": "anyOf",
        "message": "the value fits none of the alternatives",
    })
}

#[no_mangle]
unsafe extern "C" fn surefoot_validator_new(
    schema: *const c_char,
    regex_bytes: usize,
    mut all_regex_bytes: usize,
    out: &mut *mut Judge,
) -> *mut c_char {
    report(CStr::from_ptr(schema), |schema| {
        let build = || build(schema, regex_bytes);
        let judge = meter::within(&mut all_regex_bytes, Tariff::default(), build);
        *out = Box::into_raw(Box::new(judge.ok_or(json!({"exhausted": true}))??));
        Ok(())
    })
}

#[no_mangle]
unsafe extern "C" fn surefoot_validator_check(
    judge: &Judge,
    instance: *const c_char,
    explain: bool,
    work: &mut usize,
) -> *mut c_char {
    report(CStr::from_ptr(instance), |instance| {
        let budget = *work;
        let is_valid = || judge.validator.is_valid(meter::node(instance));
        match meter::within(work, judge.tariff, is_valid) {
            None => Err(json!({"exhausted": true})),
            Some(true) => Ok(()),
            Some(false) if explain => Err(locate(judge, instance, budget)),
            Some(false) => Err(json!({})),
        }
    })
}

#[no_mangle]
extern "C" fn surefoot_validator_free(_judge: Box<Judge>) {}
