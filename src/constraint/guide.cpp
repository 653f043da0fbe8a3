#include "constraint/guide.h"

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace surefoot {

Guide::Guide(std::shared_ptr<const Vocabulary> vocabulary, std::shared_ptr<const Matcher> grammar,
             std::optional<Reasoning> reasoning, Wrapping wrapping)
    : vocabulary_(std::move(vocabulary)), grammar_(std::move(grammar)), wrapping_(std::move(wrapping)), places_(1) {
    if (grammar_) matcher_.emplace(*grammar_);
    if (reasoning) {
        reasoning_ = std::move(*reasoning);
        open_ = FixedText(trim_left(reasoning_.open), *vocabulary_);
        close_ = FixedText(reasoning_.close, *vocabulary_);
        if (grammar_) call_ = FixedText(reasoning_.call, *vocabulary_);
        places_[0].phase = reasoning_.started ? Phase::Thinking : Phase::Opening;
    }
}

const TokenMask* Guide::mask() { return examine().mask.get(); }

std::optional<Token> Guide::forced() { return examine().forced; }

void Guide::set_patience(Patience patience) {
    patience_ = patience;
    if (matcher_) matcher_->set_patience(patience);
}

bool Guide::has_mask_within(std::chrono::milliseconds patience) {
    if (knows_mask()) return true;
    set_patience(patience);
    try {
        examine();
    } catch (const std::exception&) {
        // It proves nothing.
    }
    set_patience(std::nullopt);
    return here().examined;
}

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
    if (here().phase == Phase::Opening) return allowed_while_opening();
    if (!grammar_) return std::nullopt;
    TokenMask allowed = matcher_at(here().spoken).mask();
    if (here().phase == Phase::Gap) {
        for (const char* blank : {"\n", "\n\n"}) {
            if (const auto token = vocabulary_->find(blank)) allowed.add(*token);
        }
    }
    return allowed;
}

// The tokens so far may be the start of the marker or of the answer, so both stay possible.
std::optional<TokenMask> Guide::allowed_while_opening() const {
    const std::string_view written = trim_left(std::string_view(marked_).substr(0, here().bytes));
    if (!grammar_ && !written.starts_with(marker_byte)) return std::nullopt;
    TokenMask allowed(vocabulary_->size());
    if (grammar_) {
        Matcher answer = *grammar_;
        answer.set_patience(patience_);
        allowed = answer.mask();
        for (std::size_t i = 1; i <= at_; ++i) {
            if (!allowed.has(places_[i].token)) {
                allowed = TokenMask(vocabulary_->size());
                break;
            }
            answer.advance(places_[i].token);
            allowed = answer.mask();
        }
    }
    allow_start_of(std::string_view(open_.text()).substr(written.size()), allowed);
    if (at_ == 0) allow_start_of(reasoning_.open, allowed);
    return allowed;
}

std::optional<TokenMask> Guide::allowed_while_thinking() const {
    TokenMask allowed(vocabulary_->size());
    const std::string_view thought = marked_thought(here());
    const std::string_view closing = thought.substr(close_.settled(thought, false));
    if (closing.starts_with(marker_byte) || (reasoning_.budget && here().thought >= *reasoning_.budget)) {
        allow_start_of(std::string_view(close_.text()).substr(closing.size()), allowed);
        return allowed;
    }
    if (!grammar_) return std::nullopt;
    // An answer is still owed.
    std::ranges::fill(allowed.words(), ~0U);
    for (const Token end : vocabulary_->end_tokens()) allowed.remove(end);
    return allowed;
}

std::string_view Guide::marked_thought(const Place& place) const {
    return std::string_view(marked_).substr(place.thoughts_begin, place.bytes - place.thoughts_begin);
}

void Guide::allow_start_of(std::string_view text, TokenMask& allowed) const {
    std::size_t plain = 0;
    while (plain < text.size() && !vocabulary_->marker_at(text.substr(plain))) ++plain;
    if (const auto whole = plain == 0 ? vocabulary_->marker_at(text) : vocabulary_->find(text.substr(0, plain))) {
        allowed.add(*whole);
    } else if (const Tokens tokens = vocabulary_->encode(text.substr(0, plain)); !tokens.empty()) {
        allowed.add(tokens[0]);
    }
}

void Guide::advance(Token token) {
    if (at_ + 1 < places_.size() && places_[at_ + 1].token == token) {
        ++at_;
        return;
    }
    if (matched_ > here().spoken) matcher_at(here().spoken);
    for (; places_.size() > at_ + 1; places_.pop_back()) {
        const std::pair key(places_[places_.size() - 2].serial, places_.back().token);
        if (grammar_) left_.insert_or_assign(key, std::move(places_.back()));
    }
    text_.resize(here().bytes);
    marked_.resize(here().bytes);
    answer_tokens_.resize(here().spoken);

    Place place = here();
    place.token = token;
    const auto left = left_.find({here().serial, token});
    const Place known = left != left_.end() ? left->second : Place{.serial = ++serials_};
    place.serial = known.serial;
    place.examined = known.examined;
    place.mask = known.mask;
    place.forced = known.forced;
    // A control token is text only as a marker, or where a grammar asked for it.
    const std::string& piece = vocabulary_->piece(token);
    const bool asked_for = grammar_ && place.phase != Phase::Thinking;
    const bool marker = (place.phase == Phase::Opening && open_.has(token)) ||
                        (place.phase == Phase::Thinking && (close_.has(token) || call_.has(token)));
    const bool hidden = asked_for && token == wrapping_.after;
    if (!hidden && (!vocabulary_->is_control(token) || asked_for || marker)) {
        text_ += piece;
        marked_ += piece;
        if (marker) marked_[place.bytes] = marker_byte;
    }
    const std::size_t before = std::exchange(place.bytes, text_.size());

    if (place.phase == Phase::Opening) {
        open(place);
    } else if (place.phase == Phase::Thinking) {
        ++place.thought;
        think(place, before);
    } else if (place.phase == Phase::Gap && trim_left(piece).empty() && (!grammar_ || contains(piece, "\n"))) {
        place.answer_begin = place.bytes;
        place.skipped += piece.size();
        if (place.skipped >= 2) place.phase = Phase::Answer;
    } else {
        speak(place, TokenSpan(&token, 1));
    }
    places_.push_back(std::move(place));
    ++at_;
}

void Guide::open(Place& place) {
    const std::string_view written = trim_left(marked_);
    if (written.starts_with(open_.marked())) {
        place.phase = Phase::Thinking;
        place.thoughts_begin = text_.size() - written.size() + open_.text().size();
    } else if (!open_.marked().starts_with(written)) {
        Tokens tokens;
        for (std::size_t i = 1; i <= at_; ++i) tokens.push_back(places_[i].token);
        tokens.push_back(place.token);
        speak(place, tokens);
    }
}

// Looks for the end of the thought, which does not lie wholly in the first `searched` bytes.
void Guide::think(Place& place, std::size_t searched) {
    const auto find = [&](const FixedText& phrase) {
        if (phrase.text().empty()) return std::string::npos;
        const std::size_t unseen = searched - std::min(searched, phrase.text().size() - 1);
        return marked_.find(phrase.marked(), std::max(place.thoughts_begin, unseen));
    };
    if (const std::size_t closed = find(close_); closed != std::string::npos) {
        close(place, closed);
    } else if (const std::size_t called = find(call_); called != std::string::npos) {
        call(place, called);
    }
}

void Guide::close(Place& place, std::size_t at) {
    place.phase = Phase::Gap;
    place.thoughts_end = at;
    place.answer_begin = place.bytes;

    // The token may run on past the marker. That part starts the answer if the grammar agrees.
    const std::string_view extra = trim_left(std::string_view(text_).substr(at + close_.text().size()));
    if (extra.empty()) return;
    const Tokens tokens = vocabulary_->encode(extra);
    if (grammar_ && (vocabulary_->decode(tokens) != extra || !matcher_at(0).accepts(tokens))) return;
    place.answer_begin -= extra.size();
    speak(place, tokens);
}

// The text from `at` on becomes the start of the answer, if the grammar agrees.
void Guide::call(Place& place, std::size_t at) {
    std::size_t before = at_;
    while (places_[before].bytes > at) --before;
    Tokens tokens;
    for (std::size_t i = before + 1; i <= at_; ++i) tokens.push_back(places_[i].token);
    tokens.push_back(place.token);
    if (const std::size_t thought = at - places_[before].bytes; thought > 0) {
        const Tokens rest = vocabulary_->encode(std::string_view(vocabulary_->piece(tokens[0])).substr(thought));
        tokens.insert(tokens.erase(tokens.begin()), rest.begin(), rest.end());
    }
    if (vocabulary_->decode(tokens) != std::string_view(text_).substr(at) || !matcher_at(0).accepts(tokens)) return;
    place.thoughts_end = place.answer_begin = at;
    speak(place, tokens);
}

void Guide::speak(Place& place, TokenSpan tokens) {
    answer_tokens_.insert(answer_tokens_.end(), tokens.begin(), tokens.end());
    place.spoken = answer_tokens_.size();
    place.phase = Phase::Answer;
    if (wrapping_.before.empty() || place.wrapper > 0) return;
    const std::size_t found = text_.find(wrapping_.before, place.answer_begin);
    if (found == std::string::npos) {
        place.phase = Phase::Wrapper;
    } else {
        place.wrapper = found + wrapping_.before.size() - place.answer_begin;
        place.answer_begin += place.wrapper;
    }
}

// The matcher moves only when a mask is needed, so walking a known trail costs nothing.
Matcher& Guide::matcher_at(std::size_t spoken) {
    Matcher& matcher = matcher_.value();  // NOLINT(bugprone-unchecked-optional-access): there is a grammar
    if (matched_ > spoken && matcher.can_rollback()) {
        matcher.rollback(matched_ - spoken);
        matched_ = spoken;
    } else if (matched_ > spoken) {
        matcher = *grammar_;
        matcher.set_patience(patience_);
        matched_ = 0;
    }
    for (; matched_ < spoken; ++matched_) matcher.advance(answer_tokens_[matched_]);
    return matcher;
}

void Guide::look_ahead(const std::function<void()>& walk) {
    const std::size_t start = at_;
    left_.clear();
    set_patience(look_ahead_patience_);
    try {
        walk();
    } catch (const OutOfPatience&) {
        // The next walk may go further.
    } catch (const std::exception&) {
        look_ahead_failed_ = true;
    }
    set_patience(std::nullopt);
    at_ = start;
}

bool Guide::can_draft() const {
    return !look_ahead_failed_ && (!matcher_ || (matcher_->can_rollback() && !matcher_->has_restarted()));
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
    if (!thinking) return trim(text);
    const std::string_view marked = marked_thought(here());
    return trim(text.substr(0, std::min(close_.settled(marked, finished), call_.settled(marked, finished))));
}

std::string_view Guide::answer(bool finished) const {
    if (finished && here().phase == Phase::Opening)
        return std::string_view(text_).substr(0,
                                              open_.settled(std::string_view(marked_).substr(0, here().bytes), true));
    return std::string_view(text_).substr(here().answer_begin, answer_size_at(at_));
}

std::size_t Guide::answer_size_at(std::size_t position) const {
    const Place& place = places_.at(position);
    return place.phase == Phase::Answer ? place.bytes - place.answer_begin : 0;
}

bool Guide::is_complete(std::size_t size) const {
    if (!grammar_) return true;
    Matcher matcher = *grammar_;
    const std::size_t kept = std::min(size, answer(true).size());
    std::string_view rest = std::string_view(text_).substr(here().answer_begin - here().wrapper, here().wrapper + kept);
    for (const Token token : answer_tokens()) {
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
