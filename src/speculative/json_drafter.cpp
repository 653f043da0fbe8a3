#include "speculative/json_drafter.h"

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace surefoot {
namespace {

using State = JsonPlace::State;

// What follows the copied part of a value in the passage.
enum class Sequel : std::uint8_t { SameWord, Joined, Capital, Word, Comma, LineEnd, Stop };

Sequel sequel_of(std::string_view rest) {
    if (trim_left(rest).empty() || rest[0] == '"') return Sequel::Stop;
    if (rest[0] == '\n') return Sequel::LineEnd;
    if (is_letter(rest[0]) || is_digit(rest[0])) return Sequel::SameWord;
    const char next = rest.size() > 1 ? rest[1] : ' ';
    if (rest[0] == ' ') return next >= 'a' && next <= 'z' ? Sequel::Word : Sequel::Capital;
    if (rest[0] == ',' && (next == ' ' || next == '\n')) return Sequel::Comma;
    const bool ends = contains(".?!;')", rest.substr(0, 1)) && !is_letter(next) && !is_digit(next);
    return ends ? Sequel::Stop : Sequel::Joined;
}

double chance_of_going_on(Sequel sequel) {
    switch (sequel) {
        case Sequel::SameWord: return 0.92;
        case Sequel::Joined: return 0.88;
        case Sequel::Capital: return 0.8;
        case Sequel::Word: return 0.45;
        case Sequel::Comma: return 0.4;
        case Sequel::LineEnd: return 0.2;
        case Sequel::Stop: break;
    }
    return 0.08;
}

// The rest of a value up to where it surely ends, with the quote, so that the last token is spelled as in JSON.
std::string until_stop(std::string_view rest) {
    std::size_t size = std::min<std::size_t>(1, rest.size());
    while (size < std::min(rest.size(), Speller::lookahead) && sequel_of(rest.substr(size)) < Sequel::LineEnd) ++size;
    std::string text(rest.substr(0, size));
    if (text.starts_with('\n')) text[0] = ' ';
    return text + "\",";
}

// Documents under one schema resemble each other, so acceptance rates are learned for each key.
std::uint64_t field_of(const JsonPlace& place) { return evidence_of(place.key().c_str()); }

}  // namespace

// Collects the guesses for one position, and drops those that the mask forbids.
class JsonDrafter::Round {
public:
    Round(Speller& speller, const Situation& situation, std::vector<Guess>& guesses)
        : speller_(speller), situation_(situation), guesses_(guesses) {}

    std::optional<Token> legal_start(std::string_view text) {
        const std::optional<Token> token = speller_.first_token(text);
        return token && situation_.allows(*token) ? token : std::nullopt;
    }

    bool add(std::string_view text, Origin origin, std::uint64_t evidence, double prior) {
        const std::optional<Token> token = legal_start(text);
        if (token)
            guesses_.push_back({*token, origin, evidence_of("json", evidence, situation_.mask != nullptr), prior});
        return token.has_value();
    }

    bool after_space() const { return situation_.text.ends_with(' ') || situation_.text.ends_with('['); }

private:
    Speller& speller_;
    const Situation& situation_;
    std::vector<Guess>& guesses_;
};

JsonDrafter::JsonDrafter(Speller& speller, Passage passage, std::size_t prompt_bytes, std::vector<std::string> keys)
    : speller_(speller),
      passage_(std::move(passage)),
      keys_(std::move(keys)),
      settled_{.bytes = prompt_bytes, .cursor = passage_.begin()} {}

void JsonDrafter::read(Reading& reading, std::string_view text) const {
    for (; reading.bytes < text.size(); ++reading.bytes) {
        const char byte = text[reading.bytes];
        // A closing bracket takes the key with it.
        const std::string key = byte == '}' || byte == ']' ? reading.place.key() : std::string();
        if (!reading.place.step(byte)) continue;
        const auto end = source_of(reading, key.empty() ? reading.place.key() : key);
        if (end && *end > passage_.begin()) reading.cursor = *end;
    }
}

// Where the passage goes on after the value that is being written.
std::optional<std::size_t> JsonDrafter::source_of(const Reading& reading, std::string_view key) const {
    const std::string& word = reading.place.word();
    const auto labelled = passage_.find_labelled(key, reading.cursor);
    if (labelled && passage_.text().substr(*labelled).starts_with(word)) return *labelled + word.size();
    return passage_.find_end(word, reading.cursor);
}

void JsonDrafter::guess(const Situation& situation, std::vector<Guess>& guesses) {
    read(settled_, situation.text.substr(0, situation.settled_bytes));
    Reading reading = settled_;
    read(reading, situation.text);

    Round round(speller_, situation, guesses);
    switch (reading.place.state()) {
        case State::Outside: break;
        case State::BeforeKey:
            round.add(situation.text.ends_with(',') ? " \"a" : "\"a", Origin::Grammar, evidence_of("key quote"), 0.9);
            break;
        case State::InKey: guess_key(round, reading.place); break;
        case State::BeforeValue: guess_start(round, reading); break;
        case State::AfterValue: guess_end(round, reading, reading.cursor, evidence_of("after value"), 1); break;
        case State::InString:
        case State::InScalar:
            if (reading.place.word().empty()) {
                guess_start(round, reading);
            } else {
                guess_rest(round, reading);
            }
    }
}

void JsonDrafter::guess_key(Round& round, const JsonPlace& place) const {
    const std::string& word = place.word();
    const auto last = std::ranges::find(keys_, place.last_key());
    const std::size_t first = last == keys_.end() ? 0 : static_cast<std::size_t>(last - keys_.begin()) + 1;
    std::size_t tries = 0;
    for (std::size_t i = 0; i < keys_.size() && tries < 8; ++i) {
        const std::string& key = keys_[(first + i) % keys_.size()];
        if (!key.starts_with(word)) continue;
        const bool next_in_order = i == 0 && first < keys_.size();
        const double prior = !word.empty() ? 0.9 : (next_in_order ? 0.75 : 0.4);
        if (round.add(key.substr(word.size()) + "\":", Origin::Grammar, evidence_of("key", word.empty(), next_in_order),
                      prior))
            return;
        ++tries;
    }
}

void JsonDrafter::guess_start(Round& round, const Reading& reading) const {
    const bool in_string = reading.place.state() == State::InString;
    const std::string space = in_string || round.after_space() ? "" : " ";
    if (!in_string) {
        const std::uint64_t field = field_of(reading.place);
        const bool nullable = round.add(space + "null", Origin::Grammar, evidence_of("null", field), 0.3);
        round.add(space + "\"a", Origin::Grammar, evidence_of("value quote", field), nullable ? 0.65 : 0.9);
    }

    const auto add = [&](std::optional<std::size_t> at, const char* kind, double prior) {
        if (!at) return false;
        const std::string_view rest = passage_.text().substr(*at);
        const bool lower = rest[0] >= 'a' && rest[0] <= 'z';
        if (!in_string && lower && !rest.starts_with("true") && !rest.starts_with("false")) return false;
        return round.add(space + until_stop(rest), Origin::History,
                         evidence_of(kind, in_string, lower, space.size(), field_of(reading.place)), prior);
    };
    add(passage_.find_labelled(reading.place.key(), reading.cursor), "labelled", 0.65);
    add(passage_.next_number(reading.cursor), "next number", in_string ? 0.15 : 0.6);
    if (!in_string) return;
    add(passage_.next_name(reading.cursor), "next name", 0.4);
    add(passage_.next_line(reading.cursor), "next line", 0.25);
    if (reading.cursor == passage_.begin() && !passage_.lower_message().empty()) add(reading.cursor, "first word", 0.2);
}

void JsonDrafter::guess_rest(Round& round, const Reading& reading) const {
    const bool in_string = reading.place.state() == State::InString;
    const std::string& word = reading.place.word();
    const auto source = source_of(reading, reading.place.key());
    if (!source) {
        const bool literal = !in_string && is_letter(word[0]);
        guess_end(round, reading, reading.cursor, evidence_of("invented", in_string, literal), literal ? 1 : 0.35);
        return;
    }
    const std::size_t end = *source;
    const std::string_view rest = passage_.text().substr(end);
    const Sequel sequel = sequel_of(rest);
    // A match of a byte or two may be chance.
    const bool brief = word.size() < 3;
    const bool labelled = end - word.size() == passage_.find_labelled(reading.place.key(), reading.cursor);
    // Whether a value goes on past a comma or a line end depends on the field, as an address shows.
    const bool at_pause = sequel == Sequel::Comma || sequel == Sequel::LineEnd;
    const std::uint64_t evidence = evidence_of("copy", sequel, in_string, brief, labelled,
                                               at_pause ? field_of(reading.place) : 0, word.ends_with(','));
    double going_on = word.ends_with(',') ? 0.85 : chance_of_going_on(sequel);
    if (sequel == Sequel::LineEnd && in_string) round.add(", a", Origin::History, evidence_of("joined", evidence), 0.1);
    if (rest.empty() || !round.add(until_stop(rest), Origin::History, evidence, going_on)) going_on = 0.08;
    guess_end(round, reading, end, evidence_of("copied", evidence, going_on < 0.1), 1 - going_on);
}

// A value is followed by another, or closes its container, or closes them all. The last is likely once the passage has
// been read to its end.
void JsonDrafter::guess_end(Round& round, const Reading& reading, std::size_t cursor, std::uint64_t evidence,
                            double prior) const {
    const std::string quote = reading.place.state() == State::InString ? "\"" : "";
    const std::string closers = reading.place.closers();
    const bool more = cursor >= passage_.begin() && (passage_.next_number(cursor) || passage_.end() - cursor > 12);
    const bool last_key = !keys_.empty() && reading.place.last_key() == keys_.back();
    const bool may_go_on = round.legal_start(quote + ", ").has_value();
    const auto add = [&](const std::string& text, int kind, double share) {
        round.add(quote + text, Origin::Grammar, evidence_of("end", evidence, kind, more, last_key, may_go_on),
                  prior * share);
    };
    double go_on = more ? 0.85 : 0.35;
    if (last_key) go_on *= 0.3;
    if (!may_go_on) go_on = 0;
    add(", ", 0, go_on);
    add(closers, 1, (1 - go_on) * (more && closers.size() > 1 ? 0.5 : 0.9));
    if (closers.size() > 1) add(closers.substr(0, 1) + ", ", 2, (1 - go_on) * (more ? 0.6 : 0.1));
}

}  // namespace surefoot
