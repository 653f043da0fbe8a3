#include "engine/sequence.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "base/limits.h"
#include "base/text.h"
#include "sampling/logits.h"

namespace surefoot {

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
      tokens_(request_->prompt),
      guide_(vocabulary_, request_->grammar, request_->reasoning) {
    if (tokens_.empty()) throw Error(ErrorCode::InvalidInput, "the prompt is empty", "prompt");
    if (request_->max_tokens == 0) throw Error(ErrorCode::InvalidInput, "max_tokens must be at least 1", "max_tokens");
    if (tokens_.size() >= context_length) {
        throw Error(ErrorCode::ContextOverflow,
                    fmt::format("the prompt has {} tokens, and the context holds {} with the answer; shorten the "
                                "prompt, or raise ",
                                tokens_.size(), context_length) +
                        mention("context") + " if the model allows more");
    }
    require_known(tokens_, *vocabulary_, "prompt");
    limit_ = std::min(request_->max_tokens, context_length - tokens_.size());
}

bool Sequence::needs_every_row(const LogitsProcessor& processor) const {
    const auto bans = [](const auto& term) { return term.second == masked; };
    return processor || request_->logprobs || std::ranges::any_of(request_->sampling.bias.terms, bans);
}

Generated Sequence::select(std::span<float> logits, const LogitsProcessor& processor) {
    const Sampling& sampling = request_->sampling;
    std::vector<float> raw;
    if (request_->logprobs) raw.assign(logits.begin(), logits.end());

    sampling.penalties.apply(logits, tokens_, request_->prompt.size());
    sampling.bias.apply(logits);
    processor(logits, tokens_);
    require_numbers(logits);
    if (const TokenMask* allowed = guide_.mask()) apply_mask(logits, *allowed);
    const std::size_t position = generated_.size();
    Generated pick{.token = request_->check ? detours_.select(logits, position, sampling.sampler, *vocabulary_)
                                            : sampling.sampler.select(logits, position)};

    if (request_->logprobs) {
        const float total = log_sum_exp(raw);
        pick.logprob = raw[static_cast<std::size_t>(pick.token)] - total;
        pick.alternatives = best_tokens(raw, *request_->logprobs);
        for (ScoredToken& alternative : pick.alternatives) alternative.score -= total;
    }
    return pick;
}

void Sequence::append(Generated token, const LogitsProcessor& processor) {
    const bool ends_turn = vocabulary_->is_end(token.token);
    if (!ends_turn) guide_.advance(token.token);
    guide_.settle();
    tokens_.push_back(token.token);
    generated_.push_back(std::move(token));

    if (meets_stop_string(ends_turn || room() == 0)) {
        const std::string_view kept = guide_.answer(true).substr(0, cut_);
        const bool valid = guide_.is_complete(cut_) && !(request_->check && request_->check(kept));
        finish_ = valid ? Finish::Stop : Finish::Length;
    } else if (ends_turn) {
        conclude(!processor);
    } else if (room() == 0) {
        // An answer that has no way to go on is whole, even with no room for the end token.
        const std::optional<Token> next = guide_.forced();
        if (next && vocabulary_->is_end(*next)) {
            conclude(!processor);
        } else {
            finish_ = Finish::Length;
        }
    }
    if (request_->stream) exposed_ = std::max(exposed_, answer().size());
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
    const std::optional<Violation> violation = request_->check ? request_->check(guide_.answer(true)) : std::nullopt;
    if (!violation) {
        finish_ = Finish::Stop;
    } else if (!may_retry || retries() == limits::retries || !retry(*violation)) {
        throw Error(ErrorCode::InvalidAnswer,
                    fmt::format("the model gave no valid answer in {} attempt{}: {}", retries() + 1,
                                retries() == 0 ? "" : "s", violation->message));
    }
}

bool Sequence::retry(const Violation& violation) {
    // The choice may also have been whether to write the value at all, or where to end it.
    std::size_t begin = violation.begin;
    if (guide_.answer(true).substr(0, begin).ends_with(", ")) begin -= 2;
    std::size_t first = 0;
    while (first < guide_.position() &&
           (guide_.answer_size_at(first + 1) <= std::max(begin, exposed_) || guide_.answer_size_at(first) < exposed_)) {
        ++first;
    }
    std::size_t last = first;
    while (last <= guide_.position() && guide_.answer_size_at(last) <= violation.end) ++last;

    const std::optional<std::size_t> position = detours_.take(first, last);
    if (!position) return false;
    guide_.go_back(*position);
    generated_.resize(*position);
    tokens_.resize(request_->prompt.size() + *position);
    searched_ = guide_.answer(false).size();
    return true;
}

std::string_view Sequence::answer() const {
    if (finish_) return guide_.answer(true).substr(0, cut_);
    const std::string_view text = guide_.answer(false);
    std::size_t size = request_->settled ? request_->settled(text) : text.size();
    for (const std::string& stop : request_->stop) size = std::min(size, before_partial(text, stop).size());
    return text.substr(0, size);
}

Update Sequence::take_update() {
    const bool finished = finish_.has_value();
    if (!finished && !request_->stream) return {};
    Update update{.reasoning = reasoning_.take(guide_.thoughts(finished), finished),
                  .text = answer_.take(finished ? answer() : guide_.answer(false).substr(0, exposed_), finished),
                  .finish = finish_};
    for (; tokens_sent_ < generated_.size(); ++tokens_sent_) {
        if (!finished && guide_.answer_size_at(tokens_sent_ + 1) > answer_.sent()) break;
        update.tokens.push_back(generated_[tokens_sent_]);
    }
    return update;
}

}  // namespace surefoot
