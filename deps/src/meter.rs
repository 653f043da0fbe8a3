//! Counts the validator's work. The crate has no budget, but it reads an instance only through a trait, so each
//! reading is charged here. A unit is roughly one comparison.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::panic::{catch_unwind, resume_unwind, AssertUnwindSafe};
use std::ptr::from_ref;

use jsonschema::json::{cmp, unique, Array, Json, Node, NodeIdentity, Object, SerdeJson};
use jsonschema::JsonType;
use serde_json::{Map, Number, Value};

/// What depends on the schema.
#[derive(Clone, Copy, Default)]
pub struct Tariff {
    /// The units for reading a key, which every key pattern may be tried on.
    pub key: usize,
    pub most_errors: usize,
}

struct Exhausted;

thread_local! {
    static LEFT: Cell<usize> = const { Cell::new(0) };
    static TARIFF: Cell<Tariff> = Cell::default();
    /// The value of each error that was made.
    static BLAMED: RefCell<Vec<*const Value>> = const { RefCell::new(Vec::new()) };
}

/// Runs `action` and takes its work from `budget`. It is abandoned where that runs out.
pub fn within<T>(budget: &mut usize, tariff: Tariff, action: impl FnOnce() -> T) -> Option<T> {
    LEFT.set(*budget);
    TARIFF.set(tariff);
    BLAMED.take();
    let outcome = catch_unwind(AssertUnwindSafe(action));
    *budget = LEFT.get();
    match outcome {
        Ok(result) => Some(result),
        Err(cause) if cause.is::<Exhausted>() => None,
        Err(cause) => resume_unwind(cause),
    }
}

pub fn spend(units: usize) {
    match LEFT.get().checked_sub(units) {
        Some(left) => LEFT.set(left),
        None => resume_unwind(Box::new(Exhausted)),
    }
}

/// How many errors each value had in the last action.
pub fn take_blame() -> HashMap<*const Value, usize> {
    let mut counts = HashMap::new();
    for value in BLAMED.take() {
        *counts.entry(value).or_default() += 1;
    }
    counts
}

/// The units for comparing or copying a value.
pub fn weight(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(weight).sum::<usize>(),
        Value::Object(members) => members
            .iter()
            .fold(1, |sum, (key, inner)| sum + key.len() / 64 + weight(inner)),
        Value::String(text) => 1 + text.len() / 64,
        Value::Number(number) if number.is_i64() => 1,
        Value::Number(number) => 32 + number.as_str().len().saturating_pow(2) / 64,
        _ => 1,
    }
}

/// The numbers that may share their nearest double, which is their hash, with any number of others.
fn long_numbers(value: &Value) -> usize {
    match value {
        Value::Array(items) => items.iter().map(long_numbers).sum(),
        Value::Object(members) => members.values().map(long_numbers).sum(),
        Value::Number(number) => {
            let double = number.as_f64().unwrap_or_default();
            let long = number.as_str().len() > 24 || !double.is_normal() || double.abs() > 1e19;
            usize::from(long && !number.is_i64())
        }
        _ => 0,
    }
}

pub struct Metered;

/// A value, or the members or items of one.
#[derive(Clone, Copy)]
pub struct Part<T>(pub T);

pub fn node(value: &Value) -> Part<&Value> {
    Part(value)
}

impl Json for Metered {
    type Node<'a> = Part<&'a Value>;
    type PreparedKey = String;
    type StringBuffer = ();
    const ACYCLIC: bool = true;

    fn prepare_key(key: &str) -> String {
        key.to_owned()
    }

    fn with_string_node<T>(_: &mut (), text: &str, action: impl FnOnce(Part<&Value>) -> T) -> T {
        action(Part(&Value::from(text)))
    }
}

impl<'a> Part<&'a Value> {
    fn read(&self) -> &'a Value {
        spend(1);
        self.0
    }
}

impl<'a> Node<'a, Metered> for Part<&'a Value> {
    type Object = Part<&'a Map<String, Value>>;
    type Array = Part<&'a [Value]>;
    type Number = &'a Number;

    fn as_object(&self) -> Option<Self::Object> {
        Value::as_object(self.read()).map(Part)
    }

    fn as_array(&self) -> Option<Self::Array> {
        Value::as_array(self.read()).map(|items| Part(items.as_slice()))
    }

    fn as_string(&self) -> Option<Cow<'a, str>> {
        let text = self.read().as_str()?;
        spend(text.len() / 4);
        Some(Cow::Borrowed(text))
    }

    fn as_number(&self) -> Option<&'a Number> {
        let number = Value::as_number(self.read())?;
        spend(weight(self.0));
        Some(number)
    }

    fn as_boolean(&self) -> Option<bool> {
        self.read().as_bool()
    }

    fn is_null(&self) -> bool {
        Value::is_null(self.read())
    }

    fn json_type(&self) -> JsonType {
        Node::<SerdeJson>::json_type(&self.read())
    }

    fn equals_value(&self, expected: &Value) -> bool {
        let numbers = Value::is_number(self.0) && Value::is_number(expected);
        spend(weight(expected) + if numbers { weight(self.0) } else { 0 });
        cmp::equal(self.0, expected)
    }

    /// Only an error asks for this.
    fn to_value(&self) -> Cow<'a, Value> {
        let errors = BLAMED.with_borrow_mut(|blamed| {
            blamed.push(from_ref(self.0));
            blamed.len()
        });
        if errors > TARIFF.get().most_errors {
            spend(usize::MAX);
        }
        Cow::Borrowed(self.0)
    }

    fn identity(&self) -> Option<NodeIdentity> {
        Some(NodeIdentity::new(from_ref(self.read()) as usize))
    }
}

type Member<'a> = (&'a String, &'a Value);

impl<'a> Object<'a, Metered> for Part<&'a Map<String, Value>> {
    type Node = Part<&'a Value>;
    type MemberName = &'a str;
    type MembersIter =
        std::iter::Map<serde_json::map::Iter<'a>, fn(Member<'a>) -> (&'a str, Part<&'a Value>)>;

    fn len(&self) -> usize {
        Map::len(self.0)
    }

    fn get(&self, key: &String) -> Option<Part<&'a Value>> {
        spend(2 + key.len() / 16);
        Map::get(self.0, key).map(Part)
    }

    fn members(&self) -> Self::MembersIter {
        self.0.iter().map(|(key, value)| {
            spend(TARIFF.get().key * (1 + key.len() / 64));
            (key.as_str(), Part(value))
        })
    }
}

impl<'a> Array<'a, Metered> for Part<&'a [Value]> {
    type Node = Part<&'a Value>;
    type ElementsIter = std::iter::Map<std::slice::Iter<'a, Value>, fn(&'a Value) -> Self::Node>;

    fn len(&self) -> usize {
        <[Value]>::len(self.0)
    }

    fn elements(&self) -> Self::ElementsIter {
        self.0.iter().map(|item| {
            spend(1);
            Part(item)
        })
    }

    fn is_unique(&self) -> bool {
        let alike: usize = self.0.iter().map(long_numbers).sum();
        spend(4 * self.0.iter().map(weight).sum::<usize>() + 8 * alike * alike);
        unique::is_unique(self.0)
    }
}
