#include "constraint/matcher.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <mutex>
#include <utility>

#include <fmt/core.h>
#include <llguidance.h>

#include "base/deep_stack.h"
#include "base/log.h"
#include "base/lru_cache.h"
#include "base/utf8.h"
#include "constraint/glue.h"
#include "constraint/grammar_size.h"
#include "constraint/limits.h"
#include "constraint/token_tables.h"
#include "constraint/watchdog.h"

namespace surefoot {
namespace {

bool mentions_a_limit(std::string_view reason) {
    constexpr std::array signs{"too big", "too large", "too many", "too complex", "too expensive", "fuel", "max is"};
    return std::ranges::any_of(signs, [&](const char* sign) { return reason.find(sign) != std::string_view::npos; });
}

// llguidance follows its reason with an excerpt of the grammar, which may be one very long line.
std::string shortened(std::string reason) {
    constexpr std::size_t longest = 400;
    for (const char* appendix : {"\n<non-verbose/>", "\n<backtrace>", " | "}) {
        const std::size_t at = reason.find(appendix, reason.find('\n'));
        if (at != std::string::npos) reason.resize(reason.rfind('\n', at));
    }
    std::ranges::replace(reason, '\n', ' ');
    return reason.size() > longest ? to_valid_utf8(reason.substr(0, longest)) + "..." : reason;
}

Tokens text_tokens_named_in(std::string_view lark, const Vocabulary& vocabulary) {
    Tokens tokens;
    for (std::size_t at = 0; (at = lark.find("<[", at)) != std::string_view::npos;) {
        at += 2;
        Token token = -1;
        std::from_chars(lark.data() + at, lark.data() + lark.size(), token);
        if (vocabulary.contains(token) && !vocabulary.is_control(token)) tokens.push_back(token);
    }
    return tokens;
}

}  // namespace

void Matcher::set_patience(Patience patience) {
    patience_ = patience;
    waited_ = {};
}

// Runs a call of llguidance that may be slow. Interrupting one costs a restart, so each gets the whole patience.
template <class Call>
auto Matcher::watched(Call call) {
    if (!patience_) return call();
    if (waited_ >= *patience_) throw OutOfPatience();
    const std::unique_ptr<SurefootCancellation, void (*)(SurefootCancellation*)> handle(
        surefoot_cancellation_new(state_.get()), surefoot_cancellation_free);
    Watchdog watchdog(*patience_, [&handle] { surefoot_cancellation_request(handle.get()); });
    const auto result = call();
    waited_ += watchdog.spent();
    if (watchdog.stop()) throw Error(ErrorCode::Internal, "the constraint was interrupted");
    return result;
}

// Runs a call on llguidance's state, and checks a failure that may be due to tokens that were rolled back.
template <class Call>
auto Matcher::recovering(Call call) {
    for (;;) {
        if (needs_restart()) restart();
        try {
            return call();
        } catch (const Error&) {
            failed_ = true;
            if (!rolled_back_ || patience_) throw;
        }
    }
}

// Without the tokens that were rolled back, one mask might have had to do all their work itself. The bar is half the
// budget, since a mask's budget also pays for the forced bytes after it, whose fuel is reported with the next mask.
bool Matcher::needs_restart() const {
    return failed_ || (rolled_back_ && costliest_mask_ + undone_fuel_ >= mask_fuel_ / 2);
}

void Matcher::restart() {
    if (patience_) throw Error(ErrorCode::Internal, "the constraint must follow its tokens again");
    log(LogLevel::Debug, fmt::format("the constraint follows its {} tokens again", position_));
    failed_ = restarted_ = true;
    rolled_back_ = false;
    Matcher fresh = *start_;
    for (const Step& step : std::span(path_).first(position_)) {
        if (step.masked) fresh.mask();
        fresh.advance(step.token);
    }
    fresh.start_ = start_;
    fresh.restarted_ = true;
    fresh.masked_ = fresh.owes_mask_ = masked_;
    *this = std::move(fresh);
}

Matcher::Matcher(std::shared_ptr<const TokenTables> tables, const std::string& lark, std::size_t mask_fuel)
    : tables_(std::move(tables)), state_(nullptr, surefoot_matcher_free), mask_fuel_(mask_fuel) {
    LlgConstraintInit init = tables_->settings();
    init.limits.step_lexer_fuel = mask_fuel;
    // Only ambiguity and right recursion make more items than the grammar has places, and their cost is up to cubic.
    init.limits.max_items_in_row = std::min(init.limits.max_items_in_row, limits::open_parses + lark.size());
    with_deep_stack(require_compilable(lark), [&] {
        state_.reset(surefoot_matcher_new(&init, lark.data(), lark.size(), limits::dictated_bytes, &can_rollback_));
    });
    throw_if_failed(ErrorCode::InvalidConstraint, "cannot compile the grammar");
    named_ = text_tokens_named_in(lark, tables_->vocabulary());
}

Matcher::State::State(const State& other) : Pointer(surefoot_matcher_clone(other.get()), surefoot_matcher_free) {}

Matcher::State& Matcher::State::operator=(const State& other) { return *this = State(other); }

void Matcher::throw_if_failed(ErrorCode code, std::string_view context) const {
    const auto error = take_text(surefoot_matcher_error(state_.get()));
    if (!error) return;
    const std::string reason = shortened(*error);
    if (reason == dead_end) throw Error(ErrorCode::NoToken, "the constraint allows no token here");
    if (reason.find("symbols.len() < u16::MAX") != std::string::npos) require_grammar_symbols(SIZE_MAX);
    if (reason.starts_with("the lexeme")) throw Error(ErrorCode::InvalidConstraint, reason);
    if (reason.find("Current row has") != std::string::npos) {
        throw Error(ErrorCode::TooLarge,
                    "the grammar leaves too many ways to read the text so far: it is ambiguous, as `e: e e` is, or "
                    "recurses on the right; write a repetition as `x+`");
    }
    throw Error(mentions_a_limit(reason) ? ErrorCode::TooLarge : code, fmt::format("{}: {}", context, reason));
}

TokenMask Matcher::mask() {
    return recovering([this] { return compute_mask(); });
}

TokenMask Matcher::compute_mask() {
    masked_ = true;
    owes_mask_ = false;
    const Vocabulary& vocabulary = tables_->vocabulary();
    TokenMask mask(vocabulary.size());
    if (const auto token = forced_token()) {
        mask.add(*token);
        return mask;
    }
    const std::uint64_t fuel =
        watched([&] { return surefoot_matcher_mask(state_.get(), mask.words().data(), mask.words().size()); });
    throw_if_failed(ErrorCode::InvalidConstraint, "cannot follow the constraint");
    fuel_ += fuel;
    costliest_mask_ = std::max(costliest_mask_, fuel);
    if (needs_restart()) {
        restart();
        return compute_mask();
    }
    const auto extra = static_cast<Token>(vocabulary.size());
    if (mask.has(extra)) mask.remove(extra);

    bool ends = complete();
    for (const Token end : vocabulary.end_tokens()) {
        if (!mask.has(end)) continue;
        mask.remove(end);
        ends = ends || (mask.first(1).empty() && completed_by(end));
    }
    if (ends) {
        for (const Token end : vocabulary.end_tokens()) mask.add(end);
    } else {
        keep_opening_quote_whole(mask);
    }
    return mask;
}

// llguidance leaves a dictated ` "` open whenever some token joins the quote to what follows, although tokenizers give
// the quote to the space. It is forced here unless a longer token starts with both.
void Matcher::keep_opening_quote_whole(TokenMask& mask) {
    const Vocabulary& vocabulary = tables_->vocabulary();
    const Tokens allowed = mask.first(4);
    const auto whole = std::ranges::find(allowed, " \"", [&](Token token) { return vocabulary.piece(token); });
    if (allowed.size() == 1 || allowed.size() == 4 || whole == allowed.end()) return;
    if (!std::ranges::all_of(allowed, [&](Token token) { return token == *whole || vocabulary.piece(token) == " "; })) {
        return;
    }
    if (forced_bytes() != " \"") return;
    for (const Token token : allowed) {
        if (token != *whole) mask.remove(token);
    }
}

std::optional<Token> Matcher::forced_token() {
    throw_if_failed(ErrorCode::InvalidConstraint, "cannot follow the constraint");
    if (position_ == path_.size() || !path_[position_].forced) {
        std::array<Token, 256> tokens{};
        const auto follow = [&] { return surefoot_matcher_forced_tokens(state_.get(), tokens.data(), tokens.size()); };
        const TokenSpan span(tokens.data(), watched(follow));
        const Vocabulary& vocabulary = tables_->vocabulary();
        const auto end =
            std::ranges::find_if(span, [&](Token t) { return !vocabulary.contains(t) || vocabulary.is_end(t); });
        if (end == span.begin()) return std::nullopt;
        path_.resize(position_);
        for (auto token = span.begin(); token != end; ++token) path_.push_back({*token, true});
    }
    return path_[position_].token;
}

// A grammar may spell out the end token as its last symbol.
bool Matcher::completed_by(Token end) const {
    Matcher ahead(*this);
    ahead.set_patience(std::nullopt);
    ahead.advance(end);
    return ahead.complete();
}

bool Matcher::complete() {
    return recovering([this] {
        const bool complete = surefoot_matcher_complete(state_.get());
        throw_if_failed(ErrorCode::InvalidConstraint, "cannot follow the constraint");
        return complete;
    });
}

std::string Matcher::forced_bytes() {
    return recovering([this] {
        std::array<char, 256> bytes{};
        const auto follow = [&] { return surefoot_matcher_forced_bytes(state_.get(), bytes.data(), bytes.size()); };
        const std::string_view forced(bytes.data(), watched(follow));
        throw_if_failed(ErrorCode::InvalidConstraint, "cannot follow the constraint");
        return std::string(forced.substr(0, forced.find('\xFF')));
    });
}

void Matcher::advance(Token token) {
    recovering([&] {
        if (owes_mask_) compute_mask();
        if (!watched([&] { return surefoot_matcher_advance(state_.get(), static_cast<std::uint32_t>(token)); }))
            throw_if_failed(ErrorCode::InvalidConstraint, "the constraint refused a token");
    });
    if (position_ == path_.size() || path_[position_].token != token) {
        path_.resize(position_);
        path_.push_back({token, false});
    }
    path_[position_].masked = std::exchange(masked_, false);
    path_[position_++].fuel = fuel_;
}

bool Matcher::accepts(TokenSpan tokens) {
    if (tokens.empty()) return true;
    if (!std::ranges::all_of(tokens, [this](Token token) { return tables_->vocabulary().contains(token); })) {
        return false;
    }
    return recovering([&] {
        const std::size_t accepted = surefoot_matcher_accepted(state_.get(), tokens.data(), tokens.size());
        throw_if_failed(ErrorCode::InvalidConstraint, "cannot follow the constraint");
        return accepted == tokens.size();
    });
}

void Matcher::rollback(std::size_t count) {
    if (count > position_) throw Error(ErrorCode::Internal, "cannot roll the constraint back past its start");
    if (count == 0) return;
    position_ -= count;
    rolled_back_ = true;
    undone_fuel_ += fuel_ - path_[position_].fuel;
    fuel_ = path_[position_].fuel;
    masked_ = path_[position_].masked;
    owes_mask_ = false;
    if (failed_) return;
    const auto named = [this](const Step& step) { return std::ranges::count(named_, step.token) > 0; };
    if (std::ranges::any_of(std::span(path_).subspan(position_, count), named)) {
        state_ = start_->state_;
        for (const Step& step : std::span(path_).first(position_))
            failed_ |= !surefoot_matcher_advance(state_.get(), static_cast<std::uint32_t>(step.token));
    } else {
        failed_ = !surefoot_matcher_rollback(state_.get(), count);
    }
}

struct GrammarCompiler::Shared {
    std::shared_ptr<const Vocabulary> vocabulary;
    std::size_t mask_fuel = 0;
    std::mutex tables_mutex;
    std::shared_ptr<const TokenTables> tables;
    LruCache<Matcher> compiled{64, std::size_t{4} << 20};

    std::shared_ptr<const TokenTables> built_tables() {
        const std::lock_guard lock(tables_mutex);
        if (!tables) tables = std::make_shared<const TokenTables>(vocabulary);
        return tables;
    }
};

GrammarCompiler::GrammarCompiler(std::shared_ptr<const Vocabulary> vocabulary, std::size_t mask_fuel)
    : shared_(std::make_unique<Shared>()) {
    shared_->vocabulary = std::move(vocabulary);
    shared_->mask_fuel = mask_fuel;
}

GrammarCompiler::~GrammarCompiler() = default;

Matcher GrammarCompiler::compile(const std::string& lark) const {
    const std::shared_ptr<const Matcher> start = shared_->compiled.get(lark, [&] {
        return std::make_shared<const Matcher>(Matcher(shared_->built_tables(), lark, shared_->mask_fuel));
    });
    Matcher matcher = *start;
    matcher.start_ = start;
    return matcher;
}

}  // namespace surefoot
