#include "engine/sequence.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include <fmt/core.h>

#include "base/limits.h"
#include "base/text.h"
#include "engine/field_details.h"
#include "engine/guesses.h"
#include "engine/indentation.h"
#include "sampling/logits.h"

namespace surefoot {
namespace {

constexpr std::string_view null_piece = " null";

// `total` is the logarithm of the sum of the logits' exponentials.
Generated rated(Token token, std::span<const float> logits, float total, std::size_t alternatives) {
    Generated result{.token = token,
                     .logprob = logits[static_cast<std::size_t>(token)] - total,
                     .alternatives = best_tokens(logits, alternatives)};
    for (ScoredToken& alternative : result.alternatives) alternative.score -= total;
    return result;
}

}  // namespace

void require_known(TokenSpan tokens, const Vocabulary& vocabulary, const std::string& param) {
    for (const Token token : tokens) {
        if (vocabulary.contains(token)) continue;
        throw Error(ErrorCode::InvalidInput,
                    fmt::format("the model has no token {}; its ids run from 0 to {}", token, vocabulary.size() - 1),
                    param);
    }
}

Sequence::Sequence(std::shared_ptr<const Request> request, std::shared_ptr<const Vocabulary> vocabulary,
                   std::size_t context_length)
    : request_(std::move(request)),
      vocabulary_(std::move(vocabulary)),
      tokens_(request_->prompt.tokens),
      guide_(vocabulary_, request_->grammar, request_->reasoning, request_->wrapping) {
    if (tokens_.empty()) throw Error(ErrorCode::InvalidInput, "the prompt is empty", "prompt");
    if (request_->max_tokens == 0 && !request_->scoring)
        throw Error(ErrorCode::InvalidInput, "max_tokens must be at least 1", "max_tokens");
    if (tokens_.size() >= context_length) {
        throw Error(ErrorCode::ContextOverflow,
                    fmt::format("the prompt has {} tokens, and the context holds {} with the answer; shorten the "
                                "prompt, or raise ",
                                tokens_.size(), context_length) +
                        mention("context") + " if the model allows more",
                    "", Overflow{tokens_.size(), context_length});
    }
    if (request_->prompt.tiles.empty()) require_known(tokens_, *vocabulary_, "prompt");
    if (request_->scoring && request_->scoring->from == 0)
        scores_.push_back({.token = tokens_[0], .logprob = std::numeric_limits<float>::quiet_NaN()});
    limit_ = std::min(request_->max_tokens, context_length - tokens_.size());
}

std::size_t Sequence::unscored() const {
    return request_->scoring ? request_->scoring->from + scores_.size() : request_->prompt.size();
}

void Sequence::score(std::span<const float> logits) {
    const Token token = tokens_.at(unscored());
    const float own = logits[static_cast<std::size_t>(token)];
    Generated scored =
        rated(token, logits, log_sum_exp(logits), request_->scoring.value_or(PromptScoring{}).alternatives);
    scored.rank =
        1 + static_cast<std::size_t>(std::ranges::count_if(logits, [own](float other) { return other > own; }));
    scores_.push_back(std::move(scored));
}

TokenSpan Sequence::reusable() const {
    return unscored() < request_->prompt.size() ? tokens().first(unscored()) : tokens();
}

bool Sequence::needs_every_row(const LogitsProcessor& processor) const {
    const auto bans = [](const auto& term) { return term.second == masked; };
    return processor || request_->logprobs || std::ranges::any_of(request_->sampling.bias.terms, bans);
}

Generated Sequence::select(std::span<float> logits, const LogitsProcessor& processor) {
    const Sampling& sampling = request_->sampling;
    std::vector<float> raw;
    const bool weighs = needs_odds();
    if (request_->logprobs || weighs) raw.assign(logits.begin(), logits.end());

    const TokenMask* allowed = guide_.mask();
    const auto fold = [&](std::span<float> row, TokenSpan /*sequence*/) {
        if (allowed != nullptr && request_->check) fold_indentation(row, *allowed, guide_.answer(false), *vocabulary_);
    };
    sampling.process(logits, {.tokens = tokens_,
                              .prompt_length = request_->prompt.size(),
                              .processor = processor,
                              .before_mask = fold,
                              .mask = allowed});
    const std::size_t position = generated_.size();
    Generated pick{.token = request_->check ? backtracker_.select(logits, position, sampling.sampler, *vocabulary_)
                                            : sampling.sampler.select(logits, position)};

    const float total = raw.empty() ? 0 : log_sum_exp(raw);
    if (request_->logprobs) pick = rated(pick.token, raw, total, *request_->logprobs);
    if (weighs) pick.odds = odds_at(raw, total, pick.token);
    return pick;
}

bool Sequence::needs_odds() {
    if (!request_->json || guide_.forced()) return false;
    if (request_->json->details || null_at_) return true;
    const std::optional<Token> null = null_token();
    return request_->json->null_guesses && null && guide_.mask() != nullptr && guide_.mask()->has(*null);
}

// Where a member's value comes next.
std::optional<Token> Sequence::null_token() const {
    return json_.wants_member_value() ? vocabulary_->find(null_piece) : std::nullopt;
}

// It overwrites the logits.
Odds Sequence::odds_at(std::span<float> raw, float total, Token picked) {
    if (const TokenMask* allowed = guide_.mask()) {
        fold_indentation(raw, *allowed, guide_.answer(false), *vocabulary_);
        apply_mask(raw, *allowed);
    }
    Odds odds{.was_choice = true,
              .chosen = raw[static_cast<std::size_t>(picked)] - total,
              .allowed = log_sum_exp(raw) - total};
    if (const std::optional<Token> null = null_token()) odds.null = raw[static_cast<std::size_t>(*null)] - total;
    return odds;
}

void Sequence::append(Generated token, const LogitsProcessor& processor) {
    const bool ends_turn = vocabulary_->is_end(token.token);
    push(std::move(token));
    if (request_->json && !ends_turn) follow_json(!processor);

    const TokenSpan prompt = request_->prompt.tokens;
    if (meets_stop_string(ends_turn || room() == 0)) {
        const std::string_view kept = guide_.answer(true).substr(0, cut_);
        if (guide_.is_complete(cut_) && !(request_->check && request_->check({kept, guide_.answer_tokens()}))) {
            finish_ = Finish::Stop;
        } else {
            cut_short(Cut::StopString);
        }
    } else if (ends_turn) {
        conclude(!processor);
    } else if (room() == 0) {
        // An answer that has no way to go on is whole, even with no room for the end token.
        const std::optional<Token> next = guide_.forced();
        if (next && vocabulary_->is_end(*next)) {
            conclude(!processor);
        } else {
            cut_short(limit_ == request_->max_tokens ? Cut::TokenLimit : Cut::Context);
        }
    } else if (request_->stop_loops &&
               loops_.is_looping(prompt, tokens().subspan(prompt.size()), room(), guide_, *vocabulary_)) {
        cut_short(Cut::Loop);
    }
    if (request_->stream && !finish_) exposed_ = std::max(exposed_, streamable());
}

void Sequence::push(Generated token) {
    if (!vocabulary_->is_end(token.token)) guide_.advance(token.token);
    guide_.settle();
    tokens_.push_back(token.token);
    generated_.push_back(std::move(token));
}

void Sequence::go_back(std::size_t position) {
    ++backtracks_;
    guide_.go_back(position);
    generated_.resize(position);
    tokens_.resize(request_->prompt.size() + position);
    searched_ = guide_.answer(false).size();
    null_at_.reset();
    json_ = {};
    if (request_->json) json_.follow(guide_.answer(false));
}

void Sequence::follow_json(bool may_backtrack) {
    const JsonRules& rules = *request_->json;
    const JsonAnswer::News news = json_.follow(guide_.answer(false));
    // After a retry, null may be the very thing that the validator refused.
    if (rules.null_guesses && may_backtrack && retries_ == 0 && std::isfinite(generated_.back().odds.null))
        null_at_ = null_at_.value_or(generated_.size() - 1);
    if (null_at_ && news.value) {
        const std::size_t position = *null_at_;
        const std::string_view value = guide_.answer(false).substr(0, news.value->end).substr(news.value->begin);
        if (is_guess(value, std::span(generated_).subspan(position), rules)) {
            Generated null = std::move(generated_[position]);
            null.token = vocabulary_->find(null_piece).value_or(0);
            null.origin = Origin::Sampled;
            null.logprob = null.odds.chosen = null.odds.null;
            backtracker_.forget(position);
            go_back(position);
            push(std::move(null));
            json_.follow(guide_.answer(false));
            return;
        }
    }
    if (null_at_ && (news.value || !json_.within_value() || generated_.size() - *null_at_ >= longest_guess))
        null_at_.reset();
    if (news.repeated_key && may_backtrack && repeated_keys_++ < limits::repeated_keys)
        backtrack(news.repeated_key->begin, news.repeated_key->end);
}

bool Sequence::meets_stop_string(bool finished) {
    const std::string_view text = guide_.answer(finished);
    for (const std::string& stop : request_->stop) {
        cut_ = std::min(cut_, text.find(stop, searched_ - std::min(searched_, stop.size())));
    }
    searched_ = text.size();
    return cut_ != std::string_view::npos;
}

void Sequence::conclude(bool may_retry) {
    const std::optional<Violation> violation =
        request_->check ? request_->check({guide_.answer(true), guide_.answer_tokens()}) : std::nullopt;
    if (!violation) {
        finish_ = Finish::Stop;
    } else if (may_retry && retries_ < limits::retries && backtrack(violation->begin, violation->end)) {
        ++retries_;
    } else {
        throw Error(ErrorCode::InvalidAnswer,
                    fmt::format("the model gave no valid answer in {} attempt{}: {}", retries() + 1,
                                retries() == 0 ? "" : "s", violation->message));
    }
}

void Sequence::cut_short(Cut reason) {
    finish_ = Finish::Length;
    cut_reason_ = reason;
    if (!request_->json || !request_->json->close) return;
    const std::string_view kept = answer();
    JsonAnswer json;
    json.follow(kept);
    closed_ = json.closed(kept);
}

// Goes back to write these bytes of the answer otherwise, if there is another way.
bool Sequence::backtrack(std::size_t begin, std::size_t end) {
    // The choice may also have been whether to write the value at all, or where to end it.
    if (guide_.answer(true).substr(0, begin).ends_with(", ")) begin -= 2;
    std::size_t first = 0;
    while (first < guide_.position() &&
           (guide_.answer_size_at(first + 1) <= std::max(begin, exposed_) || guide_.answer_size_at(first) < exposed_)) {
        ++first;
    }
    std::size_t last = first;
    while (last <= guide_.position() && guide_.answer_size_at(last) <= end) ++last;

    const std::optional<std::size_t> position = backtracker_.take(first, last);
    if (position) go_back(*position);
    return position.has_value();
}

// JSON is let out in whole tokens, up to the last place that neither going back nor closing it would change.
std::size_t Sequence::streamable() const {
    if (!request_->json) return answer().size();
    const std::size_t most = std::min(answer().size(), json_.closable());
    std::size_t position = null_at_.value_or(guide_.position());
    while (guide_.answer_size_at(position) > most) --position;
    return guide_.answer_size_at(position);
}

std::string_view Sequence::answer() const {
    if (closed_) return *closed_;
    if (finish_) return guide_.answer(true).substr(0, cut_);
    const std::string_view text = guide_.answer(false);
    std::size_t size = request_->settled ? request_->settled({text, guide_.answer_tokens()}) : text.size();
    for (const std::string& stop : request_->stop) size = std::min(size, before_partial(text, stop).size());
    return text.substr(0, size);
}

Update Sequence::take_update() {
    const bool finished = finish_.has_value();
    if (!finished && !request_->stream) return {};
    Update update{.reasoning = reasoning_.take(guide_.thoughts(finished), finished),
                  .text = answer_.take(finished ? answer() : guide_.answer(false).substr(0, exposed_), finished),
                  .finish = finish_,
                  .cut = cut_reason_};
    if (unscored() == request_->prompt.size() && !std::exchange(scores_sent_, true)) update.prompt = scores_;
    if (finished && cut_ != std::string_view::npos) {
        // Of several that start at one place, the shortest was complete first.
        for (const std::string& stop : request_->stop) {
            const bool shorter = update.stop_string.empty() || stop.size() < update.stop_string.size();
            if (shorter && guide_.answer(true).substr(cut_).starts_with(stop)) update.stop_string = stop;
        }
    }
    if (finish_ == Finish::Stop && request_->json && request_->json->details) {
        std::vector<std::size_t> ends;
        for (std::size_t position = 1; position <= guide_.position(); ++position)
            ends.push_back(guide_.answer_size_at(position));
        update.fields = field_details(answer(), generated_, ends, *request_->json);
    }
    for (const TokenSpan spelled = guide_.answer_tokens();
         spelled_sent_ < spelled.size() && spelled_bytes_ < answer_.sent();) {
        update.answer_tokens.push_back(spelled[spelled_sent_++]);
        spelled_bytes_ += vocabulary_->piece(update.answer_tokens.back()).size();
    }
    for (; tokens_sent_ < generated_.size(); ++tokens_sent_) {
        // After a failure there may be an end token, which the guide has not passed.
        if (!finished &&
            (tokens_sent_ == guide_.position() || guide_.answer_size_at(tokens_sent_ + 1) > answer_.sent()))
            break;
        update.tokens.push_back(generated_[tokens_sent_]);
    }
    return update;
}

}  // namespace surefoot
