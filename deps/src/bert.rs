//! BERT's normalization and splitting into words, as transformers does them.

use std::ffi::c_char;

use icu_normalizer::DecomposingNormalizerBorrowed;
use unicode_general_category::{get_general_category, GeneralCategory as Category};

use crate::{from_c, to_c};

fn is_dropped(c: char) -> bool {
    let invisible = matches!(
        get_general_category(c),
        Category::Control | Category::Format | Category::PrivateUse
    );
    c == char::REPLACEMENT_CHARACTER || (invisible && !matches!(c, '\t' | '\n' | '\r'))
}

fn is_word_by_itself(c: char) -> bool {
    // Extension E starts at 2B820, but the fast tokenizers leave out its first 256.
    let ideograph = matches!(
        u32::from(c),
        0x3400..=0x4DBF
            | 0x4E00..=0x9FFF
            | 0xF900..=0xFAFF
            | 0x20000..=0x2A6DF
            | 0x2A700..=0x2B81F
            | 0x2B920..=0x2CEAF
            | 0x2F800..=0x2FA1F
    );
    ideograph || c.is_ascii_punctuation() || get_general_category(c).abbreviation().starts_with('P')
}

/// The words with spaces between them, for `surefoot_text_free`.
#[no_mangle]
unsafe extern "C" fn surefoot_bert_words(
    text: *const u8,
    size: usize,
    lower_case: bool,
    strip_accents: bool,
) -> *mut c_char {
    let text = String::from_utf8_lossy(from_c(text, size));
    let mut words = String::with_capacity(size);
    let mut add = |c: char| {
        if c.is_whitespace() {
            words.push(' ');
        } else if is_word_by_itself(c) {
            words.extend([' ', c, ' ']);
        } else if lower_case {
            words.extend(c.to_lowercase());
        } else {
            words.push(c);
        }
    };
    let kept = text.chars().filter(|&c| !is_dropped(c));
    if strip_accents {
        DecomposingNormalizerBorrowed::new_nfd()
            .normalize_iter(kept)
            .filter(|&c| get_general_category(c) != Category::NonspacingMark)
            .for_each(&mut add);
    } else {
        kept.for_each(&mut add);
    }
    to_c(&words)
}
