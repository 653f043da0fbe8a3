//! Looks down the text that a grammar dictates before llguidance follows it, which it would do without end.

use llguidance::earley::lexerspec::LexemeIdx;
use llguidance::earley::regexvec::NextByte;
use llguidance::earley::ParserRecognizer;
use llguidance::toktrie::{Recognizer, TokTrie};
use llguidance::TokenParser;

use crate::swallowing::Swallowers;

/// The first look is short, since `/a+/` also has only one way to go on, and may end at once.
const FIRST_LOOK_BYTES: usize = 256;
const PARSER_ITEMS_PER_BYTE: usize = 4;

fn lexemes_under_way(parser: &ParserRecognizer) -> Vec<LexemeIdx> {
    let possible = parser.lexer().possible_lexemes(parser.lexer_state());
    possible.iter().collect()
}

fn only_byte(parser: &mut ParserRecognizer) -> Option<u8> {
    let state = parser.lexer_state();
    let likely = match parser.lexer_mut().next_byte(state) {
        NextByte::ForcedByte(byte) => return Some(byte),
        other => other.some_bytes().first().copied().unwrap_or(b' '),
    };
    let mut allowed = (0..=u8::MAX)
        .map(|step| likely.wrapping_add(step))
        .filter(|byte| parser.byte_allowed(*byte));
    allowed.next().filter(|_| allowed.next().is_none())
}

/// After the marker of a control token: its `[id]`, if only one may come.
fn only_token(parser: &ParserRecognizer) -> Option<String> {
    let spec = parser.lexer().lexer_spec();
    let id_of = |lexeme| {
        let printed = spec.lexeme_def_to_string(lexeme);
        let id = printed.rsplit_once("tokens=<[")?.1.strip_suffix("]>")?;
        id.parse::<u32>().ok()
    };
    let ids: Vec<_> = lexemes_under_way(parser).into_iter().map(id_of).collect();
    let id = (*ids.first()?)?;
    ids.iter()
        .all(|other| *other == Some(id))
        .then(|| format!("[{id}]"))
}

enum Outcome {
    Choice,
    TooLong,
    Swallowed(String),
}

/// Follows the bytes that have no alternative, and adds them to `text`.
fn follow(
    parser: &mut ParserRecognizer,
    swallowers: &Swallowers,
    (most_bytes, most_items): (usize, usize),
    text: &mut Vec<u8>,
) -> Outcome {
    let most_items = parser.stats_mut().all_items + most_items;
    while text.len() <= most_bytes && parser.stats_mut().all_items <= most_items {
        if !swallowers.is_empty() {
            let fault = |lexeme: &LexemeIdx| swallowers.get(&lexeme.as_usize());
            let faults: Option<Vec<_>> = lexemes_under_way(parser).iter().map(fault).collect();
            if let Some(fault) = faults.unwrap_or_default().first() {
                return Outcome::Swallowed(fault.to_string());
            }
        }
        let Some(byte) = only_byte(parser).filter(|byte| parser.try_push_byte(*byte)) else {
            return Outcome::Choice;
        };
        text.push(byte);
        if byte == TokTrie::SPECIAL_TOKEN_MARKER {
            match only_token(parser) {
                Some(id) if id.bytes().all(|byte| parser.try_push_byte(byte)) => {
                    text.extend(id.bytes());
                }
                _ => return Outcome::Choice,
            }
        }
    }
    Outcome::TooLong
}

/// Whether the whole may end somewhere in this text. Only a parser that really takes it can tell.
fn may_end_within(tokens: &TokenParser, text: &[u8]) -> bool {
    let mut parser = tokens.parser.deep_clone();
    let no_text = tokens.token_env.tok_trie().eos_token();
    let pending = parser.currently_forced_bytes().to_vec();
    for byte in pending.iter().chain(text) {
        if parser.apply_token(&[*byte], no_text).is_err() {
            return false;
        }
        if parser.is_accepting() {
            return true;
        }
    }
    false
}

/// An error, if the grammar leaves no choice for more than `most_bytes`, or none but a lexeme that can never end.
pub fn check(
    tokens: &mut TokenParser,
    swallowers: &Swallowers,
    most_bytes: usize,
) -> Result<(), String> {
    if tokens.stopped() || tokens.parser.is_accepting() {
        return Ok(());
    }
    let most_items = most_bytes * PARSER_ITEMS_PER_BYTE;
    for bytes in [FIRST_LOOK_BYTES, most_bytes] {
        let mut text = Vec::new();
        let outcome = tokens.parser.with_recognizer(|parser| {
            parser.trie_started("dictation");
            let outcome = follow(parser, swallowers, (bytes, most_items), &mut text);
            parser.trie_finished();
            outcome
        });
        match outcome {
            Outcome::Choice => return Ok(()),
            _ if may_end_within(tokens, &text) => return Ok(()),
            Outcome::Swallowed(fault) => return Err(fault),
            Outcome::TooLong => {}
        }
    }
    Err(format!(
        "the grammar dictates text without end, or too large a piece of it: the limit is {} KiB in a row",
        most_bytes >> 10
    ))
}
