//! The keywords that the validator takes from here: those for numbers, in exact decimal arithmetic, and `pattern`,
//! whose work is counted.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

use jsonschema::error::ValidationErrorKind as Kind;
use jsonschema::json::Node;
use jsonschema::{
    Keyword, PatternOptions, Retrieve, ValidationError, ValidationOptions, Validator,
};
use jsonschema_value::numeric::bignum::Decimal;
use serde_json::{json, Map, Value};

use crate::meter::{spend, Metered, Part};

type Options<'i> = ValidationOptions<'i, Arc<dyn Retrieve>, Metered>;
type Made<'a> = Result<Box<dyn for<'i> Keyword<'i, Metered>>, ValidationError<'a>>;

/// A keyword as a test, and what is said of a value that fails it.
struct Test<Holds>(Holds, String);

impl<'i, Holds: Fn(Part<&Value>) -> bool + Send + Sync> Keyword<'i, Metered> for Test<Holds> {
    fn validate(&self, instance: Part<&'i Value>) -> Result<(), ValidationError<'i>> {
        if self.0(instance) {
            return Ok(());
        }
        Err(ValidationError::custom(format!(
            "the value {:.240}",
            self.1
        )))
    }

    fn is_valid(&self, instance: Part<&'i Value>) -> bool {
        self.0(instance)
    }
}

fn number_keyword<'a>(name: &str, parent: &Map<String, Value>, limit: &Value) -> Made<'a> {
    let exclusive = name.starts_with("exclusive");
    let text = match limit {
        Value::Number(number) => number.as_str(),
        // Draft 4's flag, which its sibling reads.
        Value::Bool(_) if exclusive => {
            return Ok(Box::new(Test(|_: Part<&Value>| true, String::new())))
        }
        _ => return Err(ValidationError::schema("the value is not a number")),
    };
    let (flag, bound, outside, relation) = if name.ends_with("inimum") {
        ("exclusiveMinimum", "minimum", Ordering::Less, "less")
    } else {
        ("exclusiveMaximum", "maximum", Ordering::Greater, "greater")
    };
    let open = exclusive || Map::get(parent, flag) == Some(&Value::Bool(true));
    let multiple = name == "multipleOf";
    let complaint = match (multiple, open) {
        (true, _) => format!("is not a multiple of {text}"),
        (_, true) => format!("is {relation} than or equal to the {bound} of {text}"),
        _ => format!("is {relation} than the {bound} of {text}"),
    };
    let (limit, cost) = (Decimal::parse(text), 16 + 4 * text.len());
    let holds = move |instance: Part<&Value>| {
        instance.as_number().is_none_or(|number| {
            spend(if multiple { 16 * cost } else { cost });
            let number = Decimal::parse(number.as_str());
            if multiple {
                return number.is_multiple_of(&limit);
            }
            let order = number.cmp(&limit);
            order != outside && !(open && order.is_eq())
        })
    };
    Ok(Box::new(Test(holds, complaint)))
}

/// A regex engine tells only whether it stayed within a limit. So it is given ever larger ones, which are charged.
const BACKTRACKING: [usize; 4] = [1 << 8, 1 << 12, 1 << 16, 1 << 20];
const LEAST_REGEX_BYTES: usize = 16 << 10;
/// The crate matches `patternProperties` itself, with this one limit.
pub const KEY_BACKTRACKING: usize = BACKTRACKING[1];

struct Pattern {
    schema: Value,
    bytes: usize,
    /// For each limit on backtracking, made on first use.
    engines: [OnceLock<Option<Validator>>; BACKTRACKING.len()],
}

impl Pattern {
    fn new(source: &str, most_bytes: usize) -> Option<Self> {
        spend(LEAST_REGEX_BYTES / 2);
        let mut pattern = Self {
            schema: json!({"pattern": source}),
            bytes: LEAST_REGEX_BYTES,
            engines: Default::default(),
        };
        while pattern.engine(0).is_none() {
            if pattern.bytes >= most_bytes {
                return None;
            }
            spend(pattern.bytes);
            pattern.bytes *= 4;
            pattern.engines = Default::default();
        }
        Some(pattern)
    }

    fn engine(&self, tier: usize) -> Option<&Validator> {
        let build = || {
            let limits = PatternOptions::fancy_regex()
                .size_limit(self.bytes)
                .backtrack_limit(BACKTRACKING[tier]);
            let options = jsonschema::options().with_pattern_options(limits);
            options.build(&self.schema).ok()
        };
        self.engines[tier].get_or_init(build).as_ref()
    }

    fn matches(&self, instance: Part<&Value>) -> bool {
        let Some(text) = instance.as_string() else {
            return true;
        };
        spend(text.len() * (self.bytes >> 18));
        for (tier, steps) in BACKTRACKING.into_iter().enumerate() {
            spend(steps);
            match self.engine(tier).map(|engine| engine.validate(instance.0)) {
                Some(Ok(())) => return true,
                Some(Err(error)) if matches!(error.kind(), Kind::Pattern { .. }) => return false,
                _ => {}
            }
        }
        spend(usize::MAX);
        false
    }
}

/// Charges for compiling a pattern of `patternProperties`, and returns what trying it on a key may cost.
pub fn key_cost(source: &str, most_bytes: usize) -> usize {
    let bytes = Pattern::new(source, most_bytes).map_or(0, |pattern| pattern.bytes);
    let may_backtrack = source
        .as_bytes()
        .windows(3)
        .any(|w| w[..2] == *b"(?" && w[2] != b':')
        || source.as_bytes().windows(2).any(|pair| {
            matches!(
                pair,
                [b'\\', b'1'..=b'9' | b'b' | b'B' | b'k'] | [b'+' | b'*' | b'?' | b'}', b'+']
            )
        });
    (bytes >> 12) + if may_backtrack { KEY_BACKTRACKING } else { 0 }
}

pub fn add_to(mut options: Options<'_>, regex_bytes: usize) -> Options<'_> {
    for name in [
        "minimum",
        "maximum",
        "exclusiveMinimum",
        "exclusiveMaximum",
        "multipleOf",
    ] {
        options = options.with_keyword(name, move |parent, limit, _| {
            number_keyword(name, parent, limit)
        });
    }
    let known = Mutex::new(HashMap::new());
    options.with_keyword("pattern", move |_, value, _| {
        let refusal = || ValidationError::schema("the value is not a \"regex\"");
        let source = value.as_str().ok_or_else(refusal)?;
        let pattern: Option<Arc<Pattern>> = known
            .lock()
            .map_err(|_| refusal())?
            .entry(source.to_owned())
            .or_insert_with(|| Pattern::new(source, regex_bytes).map(Arc::new))
            .clone();
        let pattern = pattern.ok_or_else(refusal)?;
        let holds = move |instance: Part<&Value>| pattern.matches(instance);
        Ok(Box::new(Test(
            holds,
            format!("does not match \"{source}\""),
        )))
    })
}
