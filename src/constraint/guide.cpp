#include "constraint/guide.h"

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace surefoot {

Guide::Guide(std::shared_ptr<const Vocabulary> vocabulary, std::shared_ptr<const Matcher> grammar,
             std::optional<Reasoning> reasoning)
    : vocabulary_(std::move(vocabulary)), grammar_(std::move(grammar)), places_(1) {
    if (grammar_) matcher_.emplace(*grammar_);
    if (reasoning) {
        reasoning_ = std::move(*reasoning);
        places_[0].phase = reasoning_.started ? Phase::Thinking : Phase::Opening;
    }
}

const TokenMask* Guide::mask() { return examine().mask.get(); }

std::optional<Token> Guide::forced() { return examine().forced; }

std::optional<Matcher> Guide::matcher() {
    if (!grammar_ || here().phase != Phase::Answer) return std::nullopt;
    return matcher_at(here().spoken);
}

const Guide::Place& Guide::examine() {
    if (here().examined) return here();
    std::optional<TokenMask> allowed = allowed_here();
    Place& place = places_[at_];
    place.examined = true;
    if (!allowed) return place;

    const Tokens& ends = vocabulary_->end_tokens();
    const Tokens few = allowed->first(ends.size() + 2);
    if (few.size() == 1) {
        place.forced = few[0];
    } else if (!few.empty() && std::ranges::all_of(few, [&](Token token) { return vocabulary_->is_end(token); })) {
        place.forced = *std::ranges::find_first_of(ends, few);
    }
    place.mask = std::make_shared<const TokenMask>(std::move(*allowed));
    return place;
}

std::optional<TokenMask> Guide::allowed_here() {
    if (here().phase == Phase::Thinking) return allowed_while_thinking();
    if (!grammar_) return std::nullopt;
    if (here().phase == Phase::Opening) return allowed_while_opening();
    TokenMask allowed = matcher_at(here().spoken).mask();
    if (here().phase == Phase::Gap) {
        for (const char* blank : {"\n", "\n\n"}) {
            if (const auto token = vocabulary_->find(blank)) allowed.add(*token);
        }
    }
    return allowed;
}

// The tokens so far may be the start of the marker or of the answer, so both stay possible.
TokenMask Guide::allowed_while_opening() const {
    Matcher answer = *grammar_;
    TokenMask allowed = answer.mask();
    for (std::size_t i = 1; i <= at_; ++i) {
        if (!allowed.has(places_[i].token)) {
            allowed = TokenMask(vocabulary_->size());
            break;
        }
        answer.advance(places_[i].token);
        allowed = answer.mask();
    }
    const std::string_view written = trim_left(std::string_view(text_).substr(0, here().bytes));
    const Tokens rest = spell(std::string_view(reasoning_.open).substr(written.size()));
    if (!rest.empty()) allowed.add(rest[0]);
    return allowed;
}

std::optional<TokenMask> Guide::allowed_while_thinking() const {
    TokenMask allowed(vocabulary_->size());
    if (reasoning_.budget && here().thought >= *reasoning_.budget) {
        const Tokens close = spell(reasoning_.close);
        allowed.add(close.at((here().thought - *reasoning_.budget) % std::max<std::size_t>(close.size(), 1)));
        return allowed;
    }
    if (!grammar_) return std::nullopt;
    // An answer is still owed.
    std::ranges::fill(allowed.words(), ~0U);
    for (const Token end : vocabulary_->end_tokens()) allowed.remove(end);
    return allowed;
}

Tokens Guide::spell(std::string_view marker) const {
    if (const auto token = vocabulary_->find(marker)) return {*token};
    return vocabulary_->encode(marker);
}

void Guide::advance(Token token) {
    if (at_ + 1 < places_.size() && places_[at_ + 1].token == token) {
        ++at_;
        return;
    }
    if (matched_ > here().spoken) matcher_at(here().spoken);
    places_.resize(at_ + 1);
    text_.resize(here().bytes);
    answer_tokens_.resize(here().spoken);

    Place place = here();
    place.token = token;
    place.examined = false;
    place.mask.reset();
    place.forced.reset();
    // A control token is text only as a marker, or where a grammar asked for it.
    const std::string& piece = vocabulary_->piece(token);
    const bool asked_for = grammar_ && place.phase != Phase::Thinking;
    const bool marker = (place.phase == Phase::Opening && piece == reasoning_.open) ||
                        (place.phase == Phase::Thinking && piece == reasoning_.close);
    if (!vocabulary_->is_control(token) || asked_for || marker) text_ += piece;
    const std::size_t before = std::exchange(place.bytes, text_.size());

    if (place.phase == Phase::Opening) {
        open(place);
    } else if (place.phase == Phase::Thinking) {
        ++place.thought;
        think(place, before);
    } else if (place.phase == Phase::Gap && trim_left(piece).empty()) {
        place.answer_begin = place.bytes;
        place.phase = Phase::Answer;
    } else {
        speak(place, TokenSpan(&token, 1));
    }
    places_.push_back(std::move(place));
    ++at_;
}

void Guide::open(Place& place) {
    const std::string_view written = trim_left(text_);
    if (written.starts_with(reasoning_.open)) {
        place.phase = Phase::Thinking;
        place.thoughts_begin = text_.size() - written.size() + reasoning_.open.size();
    } else if (!reasoning_.open.starts_with(written)) {
        Tokens tokens;
        for (std::size_t i = 1; i <= at_; ++i) tokens.push_back(places_[i].token);
        tokens.push_back(place.token);
        speak(place, tokens);
    }
}

// Looks for the closing marker, which does not lie wholly in the first `searched` bytes.
void Guide::think(Place& place, std::size_t searched) {
    const std::size_t from = std::max(place.thoughts_begin, searched - std::min(searched, reasoning_.close.size()));
    const std::size_t found = text_.find(reasoning_.close, from);
    if (found == std::string::npos) return;
    place.phase = Phase::Gap;
    place.thoughts_end = found;
    place.answer_begin = place.bytes;

    // The token may run on past the marker. That part starts the answer if the grammar agrees.
    const std::string_view extra = trim_left(std::string_view(text_).substr(found + reasoning_.close.size()));
    if (extra.empty()) return;
    const Tokens tokens = vocabulary_->encode(extra);
    if (grammar_ && (vocabulary_->decode(tokens) != extra || !matcher_at(0).accepts(tokens))) return;
    place.answer_begin -= extra.size();
    speak(place, tokens);
}

void Guide::speak(Place& place, TokenSpan tokens) {
    place.phase = Phase::Answer;
    answer_tokens_.insert(answer_tokens_.end(), tokens.begin(), tokens.end());
    place.spoken = answer_tokens_.size();
}

// The matcher moves only when a mask is needed, so walking a known trail costs nothing.
Matcher& Guide::matcher_at(std::size_t spoken) {
    Matcher& matcher = matcher_.value();  // NOLINT(bugprone-unchecked-optional-access): there is a grammar
    if (matched_ > spoken && matcher.can_rollback()) {
        matcher.rollback(matched_ - spoken);
        matched_ = spoken;
    } else if (matched_ > spoken) {
        matcher = *grammar_;
        matched_ = 0;
    }
    for (; matched_ < spoken; ++matched_) matcher.advance(answer_tokens_[matched_]);
    return matcher;
}

void Guide::settle() {
    for (settled_ = std::min(settled_, at_); settled_ < at_; ++settled_) {
        places_[settled_].examined = false;
        places_[settled_].mask.reset();
    }
}

std::string_view Guide::thoughts(bool finished) const {
    const bool thinking = here().phase == Phase::Thinking;
    const std::size_t end = thinking ? here().bytes : here().thoughts_end;
    const auto text = std::string_view(text_).substr(here().thoughts_begin, end - here().thoughts_begin);
    return trim(thinking && !finished ? before_partial(text, reasoning_.close) : text);
}

std::string_view Guide::answer(bool finished) const {
    if (finished && here().phase == Phase::Opening) return std::string_view(text_).substr(0, here().bytes);
    return std::string_view(text_).substr(here().answer_begin, answer_size_at(at_));
}

std::size_t Guide::answer_size_at(std::size_t position) const {
    const Place& place = places_.at(position);
    return place.phase == Phase::Answer ? place.bytes - place.answer_begin : 0;
}

bool Guide::is_complete(std::size_t size) const {
    if (!grammar_) return true;
    Matcher matcher = *grammar_;
    std::string_view rest = answer(true).substr(0, size);
    for (const Token token : TokenSpan(answer_tokens_).first(here().spoken)) {
        if (!rest.starts_with(vocabulary_->piece(token))) break;
        rest.remove_prefix(vocabulary_->piece(token).size());
        matcher.advance(token);
    }
    const Tokens tail = vocabulary_->encode(rest);
    if (!matcher.accepts(tail)) return false;
    for (const Token token : tail) matcher.advance(token);
    const TokenMask allowed = matcher.mask();
    return std::ranges::any_of(vocabulary_->end_tokens(), [&](Token end) { return allowed.has(end); });
}

}  // namespace surefoot
