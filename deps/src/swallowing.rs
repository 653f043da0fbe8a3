//! Finds the lexemes that can never end. llguidance reads the longest lexeme and never backs up, so in `/.+/ "END"`
//! the first takes every byte with which the second could start.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use llguidance::api::{GrammarInit, ParserLimits, TopLevelGrammar};
use llguidance::earley::lexerspec::{LexemeIdx, LexerSpec};
use llguidance::earley::regexvec::{RegexVec, StateID};
use llguidance::earley::{CGrammar, CSymIdx};

/// Past these the search is given up, and such a lexeme goes on until the answer is cut short.
const MOST_GRAMMAR_BYTES: usize = 64 << 10;
const MOST_STEPS: usize = 200_000;
const MOST_STATES: usize = 64;
const LEXER_FUEL: u64 = 200_000;

/// Stands for the end of the text.
const END: usize = usize::MAX;

type Lexemes = BTreeSet<usize>;

/// For each such lexeme, a sentence that names it, what it swallows and the cure.
pub type Swallowers = BTreeMap<usize, String>;

/// The lexemes that may come after each lexeme. Nothing for a grammar with nested ones, as schemas make.
fn followers(grammar: &CGrammar) -> Option<BTreeMap<usize, Lexemes>> {
    let mut symbols = vec![grammar.start()];
    let mut first = HashMap::from([(grammar.start(), Lexemes::new())]);
    let mut rules: Vec<(CSymIdx, &[CSymIdx])> = Vec::new();
    while let Some(symbol) = symbols.pop() {
        let data = grammar.sym_data(symbol);
        if data.gen_grammar.is_some() {
            return None;
        }
        first.insert(symbol, data.lexeme.iter().map(|l| l.as_usize()).collect());
        for rule in &data.rules {
            let parts = grammar.rule_rhs(*rule).0;
            rules.push((symbol, parts));
            symbols.extend(parts.iter().filter(|part| {
                !first.contains_key(*part) && first.insert(**part, Lexemes::new()).is_none()
            }));
        }
    }

    let mut follow = HashMap::from([(grammar.start(), Lexemes::from([END]))]);
    let mut steps = 0;
    let mut grow = |set: &mut Lexemes, more: &Lexemes| {
        let before = set.len();
        steps += 1 + more.len();
        set.extend(more);
        (steps < MOST_STEPS).then_some(set.len() > before)
    };
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for (symbol, parts) in &rules {
            let mut after = follow.get(symbol).cloned().unwrap_or_default();
            let mut start = Lexemes::new();
            for part in parts.iter().rev() {
                changed |= grow(follow.entry(*part).or_default(), &after)?;
                let data = grammar.sym_data(*part);
                if !data.is_nullable && data.cond_nullable.is_empty() {
                    after.clear();
                    start.clear();
                }
                grow(&mut after, &first[part])?;
                start.extend(&first[part]);
            }
            changed |= grow(first.entry(*symbol).or_default(), &start)?;
        }
    }
    let mut by_lexeme = BTreeMap::<usize, Lexemes>::new();
    for (symbol, after) in follow {
        if let Some(lexeme) = grammar.sym_data(symbol).lexeme {
            let known = by_lexeme.entry(lexeme.as_usize()).or_default();
            known.extend(after);
        }
    }
    Some(by_lexeme)
}

fn start_of(lexemes: impl Iterator<Item = usize>, spec: &LexerSpec, dfa: &mut RegexVec) -> StateID {
    let mut set = spec.alloc_lexeme_set();
    lexemes.for_each(|lexeme| set.add(LexemeIdx::new(lexeme)));
    dfa.initial_state(&set)
}

/// Whether, wherever the lexeme could end, it also goes on with each byte that could start the next.
fn never_ends(lexeme: usize, next: &Lexemes, spec: &LexerSpec, dfa: &mut RegexVec) -> bool {
    if next.is_empty() || next.contains(&END) {
        return false;
    }
    let ignored = spec.skip_by_class.iter().map(LexemeIdx::as_usize);
    let next = start_of(next.iter().copied().chain(ignored), spec, dfa);
    let mut open = vec![start_of([lexeme].into_iter(), spec, dfa)];
    let mut seen = HashSet::new();
    while let Some(state) = open.pop() {
        if state.has_lowest_match() || seen.len() > MOST_STATES {
            return false;
        }
        let could_end = dfa.state_desc(state).greedy_accepting.is_some();
        for byte in 0..=u8::MAX {
            let on = dfa.transition(state, byte);
            if !on.is_dead() {
                open.extend(seen.insert(on).then_some(on));
            } else if could_end && !dfa.transition(next, byte).is_dead() {
                return false;
            }
        }
    }
    !seen.is_empty() && !dfa.has_error()
}

/// A lexeme's regex, which llguidance prints after its number and its name.
fn definition(spec: &LexerSpec, lexeme: usize) -> (String, String) {
    let printed = spec.lexeme_def_to_string(LexemeIdx::new(lexeme));
    let mut parts = printed.splitn(3, ' ').skip(1).map(str::to_owned);
    let name = parts.next().unwrap_or_default();
    (name, parts.next().unwrap_or_default())
}

/// The terminals' names, strings and regexes in a grammar's text, the names first.
fn spellings(mut lark: &str) -> Vec<&str> {
    let mut found = Vec::new();
    while let Some(opening) = lark.chars().next() {
        let in_name = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
        let mut escaped = true;
        let mut closes = |c: char| {
            let literal = escaped;
            escaped = !literal && c == '\\';
            !literal && c == opening
        };
        let comment = opening == '#' || lark.starts_with("//");
        let size = match opening {
            _ if comment => lark.find('\n'),
            '"' | '/' => lark.find(&mut closes).map(|at| at + 1),
            '<' => lark.find('>'),
            _ if in_name(opening) => lark.find(|c| !in_name(c)),
            _ => Some(opening.len_utf8()),
        };
        let (word, rest) = lark.split_at(size.unwrap_or(lark.len()));
        let terminal = |c: char| c.is_ascii_uppercase() || c == '"' || c == '/';
        if !comment && word.trim_start_matches('_').starts_with(terminal) && !found.contains(&word)
        {
            found.push(word);
        }
        lark = rest;
    }
    found.sort_by_key(|word| word.starts_with(['"', '/']));
    found
}

/// llguidance keeps no names, except those of captures. So this compiles a capture of each spelling.
fn names_by_regex(lark: &str) -> HashMap<String, String> {
    let words = spellings(lark);
    let mut probe = String::from("start:");
    probe.extend((0..words.len()).map(|i| format!(" probe-{i}")));
    for (i, word) in words.iter().enumerate() {
        // Different limits keep equal lexemes apart.
        let limit = i + 1;
        probe += &format!("\nprobe-{i}[capture=\"{i}\", max_tokens={limit}]: {word}");
    }
    for line in lark.lines() {
        let rest = line.trim_start().trim_start_matches(['?', '!']);
        let former = rest
            .strip_prefix("start")
            .map(|rest| format!("former-start{rest}"));
        probe += &format!("\n{}", former.as_deref().unwrap_or(line));
    }
    let init = GrammarInit::Serialized(TopLevelGrammar::from_lark(probe));
    let mut names = HashMap::new();
    if let Ok((_, spec)) = init.to_internal(None, ParserLimits::default()) {
        for (name, regex) in (0..spec.lexemes.len()).map(|lexeme| definition(&spec, lexeme)) {
            if let Some(word) = name.parse().ok().and_then(|i: usize| words.get(i)) {
                names.entry(regex).or_insert(word.to_string());
            }
        }
    }
    names
}

pub fn find(lark: &str, grammar: &CGrammar) -> Option<Swallowers> {
    let spec = grammar.lexer_spec();
    // `stop=` and `max_tokens=` end a lexeme in other ways.
    if lark.len() > MOST_GRAMMAR_BYTES || !spec.can_rollback() {
        return None;
    }
    let mut found = followers(grammar)?;
    let mut dfa = spec.to_regex_vec(&mut ParserLimits::default()).ok()?;
    dfa.set_fuel(LEXER_FUEL);
    found.retain(|lexeme, next| never_ends(*lexeme, next, spec, &mut dfa));
    if found.is_empty() {
        return None;
    }
    let names = names_by_regex(lark);
    let name = |lexeme: &usize| {
        let regex = definition(spec, *lexeme).1;
        format!("{:.40}", names.get(&regex).unwrap_or(&regex))
    };
    let explain = |(lexeme, next): (&usize, &Lexemes)| {
        let next: Vec<String> = next.iter().take(3).map(name).collect();
        let sentence = format!(
            "the lexeme {} can never end, since it swallows the start of {}, which must follow it; \
             join them into one terminal, as in `BOTH: FIRST SECOND`, or into one `[lazy]` rule, \
             or keep that start out of the first",
            name(lexeme),
            next.join(" or ")
        );
        (*lexeme, sentence)
    };
    Some(found.iter().map(explain).collect())
}
