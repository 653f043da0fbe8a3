#include "speculative/draft_model.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "base/stopwatch.h"
#include "sampling/logits.h"

namespace surefoot {
namespace {

constexpr double trial_share = 0.01;
constexpr int trial_guesses = 6;
constexpr double most_budget_ms = 60'000;
// Until its budget allows more, the draft model reads only this much of a prompt.
constexpr std::size_t least_context = 64;
// Catching up on no more tokens than this is part of a guess, and no prefill.
constexpr std::size_t longest_catch_up = 8;

}  // namespace

class DraftModel::ModelDrafter final : public Drafter {
public:
    ModelDrafter(DraftModel& model, Slot slot, const Sampling& sampling, std::size_t prompt_length)
        : model_(model), slot_(slot), sampling_(sampling), prompt_length_(prompt_length) {
        model_.taken_[slot_] = true;
    }
    ~ModelDrafter() override { model_.taken_[slot_] = false; }

    void guess(const Situation& situation, std::vector<Guess>& guesses) override {
        open_guesses_.erase(situation.node);
        if (!situation.on_trunk) return;
        // What it can expect to add to the best free guess, or to no guess at all.
        const double free_gain = std::max(situation.best_rate * situation.saving_ms - situation.verify_ms, 0.0);
        const double gain = model_.acceptance_rate_ * situation.saving_ms - situation.verify_ms - free_gain;
        const bool pays = gain > model_.costs_.ms(1);
        if (!pays && (situation.best_rate > 0.5 || (model_.trials_ == 0 && model_.budget_ms_ < trial_ms()))) return;
        if (model_.trials_ == 0 && model_.budget_ms_ <= 0) return;

        const Tokens input = translate(situation);
        if (input.empty()) return;
        if (model_.trials_ == 0 && !pays) model_.trials_ = trial_guesses;
        if (model_.trials_ == 0 && model_.estimate_ms(model_.missing(slot_, input)) > model_.budget_ms_ + gain) return;

        const std::span<float> logits = model_.run(slot_, input, situation.depth == 0);
        if (logits.empty()) return;
        model_.trials_ = std::max(model_.trials_ - 1, 0);
        const std::optional<Guess> guess = model_.same_ids_ ? pick(situation, logits) : pick_text(situation, logits);
        if (!guess) {
            learn_outcome(false);
            return;
        }
        guesses.push_back(*guess);
        const bool used =
            guess->prior > situation.best_rate && guess->prior * situation.saving_ms > situation.verify_ms;
        open_guesses_[situation.node] = {guess->token, used ? situation.saving_ms - free_gain : 0,
                                         used ? situation.verify_ms : 0};
    }

    void learn(std::size_t node, Token picked) override {
        const auto open = open_guesses_.find(node);
        if (open == open_guesses_.end()) return;
        const bool hit = open->second.token == picked;
        learn_outcome(hit);
        model_.budget_ms_ =
            std::min(model_.budget_ms_ + (hit ? open->second.saving_ms : 0) - open->second.verify_ms, most_budget_ms);
    }

private:
    struct OpenGuess {
        Token token;
        double saving_ms;
        double verify_ms;
    };

    void learn_outcome(bool hit) {
        model_.acceptance_rate_ = std::lerp(model_.acceptance_rate_, hit ? 1.0 : 0.0, 0.06);
    }

    double trial_ms() const { return model_.estimate_ms(least_context) + trial_guesses * model_.costs_.ms(1); }

    // The part of the sequence that the draft model reads, in its own tokens.
    Tokens translate(const Situation& situation) {
        const std::size_t limit = model_.decoder_->shape().length;
        Tokens input = translate_from(situation, first_);
        if (input.empty()) return input;
        const std::size_t missing = model_.missing(slot_, input);
        if (input.size() <= limit && (missing <= least_context || model_.estimate_ms(missing) <= model_.budget_ms_))
            return input;

        // Start again nearer the end, with as much as the budget allows.
        std::size_t count = std::min(least_context, limit / 2);
        while (4 * count <= limit && model_.estimate_ms(4 * count) <= model_.budget_ms_) count *= 2;
        first_ = situation.tokens.size() - std::min(situation.tokens.size(), count + situation.depth);
        input = translate_from(situation, first_);
        return input.size() <= limit ? input : Tokens();
    }

    // An id that only the target has is never fed to the draft model.
    Tokens translate_from(const Situation& situation, std::size_t first) {
        const Vocabulary& own = *model_.decoder_->vocabulary();
        const Vocabulary& target = *model_.target_;
        Tokens input;
        if (own.framing().add_bos && (first > 0 || !model_.same_ids_)) input.push_back(own.framing().bos.value_or(0));
        const TokenSpan tokens = situation.tokens.subspan(std::min(first, situation.tokens.size()));
        if (model_.same_ids_) {
            std::ranges::copy_if(tokens, std::back_inserter(input), [&](Token token) { return own.contains(token); });
            return input;
        }
        // Word by word, so that earlier words keep their tokens, and each is encoded only once.
        std::string word;
        const auto flush = [&] {
            const auto [entry, is_new] = words_.try_emplace(word);
            if (is_new) entry->second = own.encode(word);
            input.insert(input.end(), entry->second.begin(), entry->second.end());
            word.clear();
        };
        for (const Token token : tokens) {
            const std::string& piece = target.piece(token);
            if (target.is_control(token) || piece.starts_with(' ') || word.size() > 64) flush();
            if (!target.is_control(token)) {
                word += piece;
            } else if (const auto same = own.find(piece)) {
                input.push_back(*same);
            }
        }
        flush();
        return input;
    }

    static Guess guess_of(Token token, std::span<const float> logits, Token own_token, bool sampled) {
        const double confidence = std::exp(logits[static_cast<std::size_t>(own_token)] - log_sum_exp(logits));
        return {token, Origin::DraftModel, evidence_of("model", static_cast<int>(confidence * 6), sampled),
                0.3 + 0.65 * confidence};
    }

    std::optional<Guess> pick(const Situation& situation, std::span<float> logits) const {
        logits = logits.first(std::min(logits.size(), model_.target_->size()));
        sampling_.process(logits,
                          {.tokens = situation.tokens, .prompt_length = prompt_length_, .mask = situation.mask});
        if (!std::isfinite(highest(logits))) return std::nullopt;
        const Token token = sampling_.sampler.select(logits, situation.tokens.size() - prompt_length_);
        return guess_of(token, logits, token, sampling_.sampler.temperature > 0);
    }

    // The best of its tokens whose text the target can start legally.
    std::optional<Guess> pick_text(const Situation& situation, std::span<float> logits) const {
        const Vocabulary& own = *model_.decoder_->vocabulary();
        if (!std::isfinite(highest(logits))) return std::nullopt;
        for (const ScoredToken& candidate : best_tokens(logits, 8)) {
            if (own.is_control(candidate.token)) continue;
            const Tokens tokens = model_.target_->encode(own.piece(candidate.token));
            if (!tokens.empty() && situation.allows(tokens[0])) {
                return guess_of(tokens[0], logits, candidate.token, sampling_.sampler.temperature > 0);
            }
        }
        return std::nullopt;
    }

    DraftModel& model_;
    Slot slot_;
    const Sampling& sampling_;
    std::size_t prompt_length_;
    std::size_t first_ = 0;  // the first token of the sequence that the draft model reads
    std::map<std::string, Tokens> words_;
    std::map<std::size_t, OpenGuess> open_guesses_;  // by node of the present draft
};

DraftModel::DraftModel(std::unique_ptr<Decoder> decoder, std::shared_ptr<const Vocabulary> target, bool same_ids)
    : decoder_(std::move(decoder)),
      target_(std::move(target)),
      same_ids_(same_ids),
      taken_(decoder_->shape().slots),
      trials_(trial_guesses) {}

std::unique_ptr<Drafter> DraftModel::drafter(const Sampling& sampling, std::size_t prompt_length) {
    const auto slot = static_cast<Slot>(std::find(taken_.begin(), taken_.end(), false) - taken_.begin());
    if (slot == taken_.size()) return nullptr;
    return std::make_unique<ModelDrafter>(*this, slot, sampling, prompt_length);
}

void DraftModel::record_target_pass(double ms) {
    prefill_left_ = prefill_chunk;
    budget_ms_ = std::min(budget_ms_ + trial_share * ms, most_budget_ms);
}

std::size_t DraftModel::missing(Slot slot, TokenSpan tokens) const {
    return tokens.size() -
           decoder_->reachable(slot, common_prefix(decoder_->tokens(slot), tokens.first(tokens.size() - 1)));
}

double DraftModel::estimate_ms(std::size_t tokens) const { return costs_.ms(std::max<std::size_t>(tokens, 1)); }

std::span<float> DraftModel::run(Slot slot, TokenSpan tokens, bool checkpoint) {
    const std::size_t lacking = missing(slot, tokens);
    std::size_t chunk = longest_catch_up;
    if (lacking > longest_catch_up) {
        chunk = std::min({lacking, prefill_left_, decoder_->shape().batch});
        prefill_left_ -= chunk;
    }
    if (chunk == 0) return {};

    const Stopwatch total(decoder_->clock());
    rewind_slot(*decoder_, slot, tokens);
    const auto record_and_pause = [this](std::size_t count, double ms) {
        costs_.record(count, ms);
        return false;
    };
    const PrefillResult result =
        prefill_slot(*decoder_, slot, tokens, {.chunk = chunk, .wants_logits = true, .after_chunk = record_and_pause});
    if (result.status == PrefillResult::Status::NoRoom) {
        for (Slot other = 0; other < taken_.size(); ++other) {
            if (!taken_[other] || other == slot) decoder_->truncate(other, 0);
        }
    } else if (checkpoint && decoder_->shape().recurrent) {
        decoder_->checkpoint(slot, false);
    }
    const double ms = total.ms();
    budget_ms_ -= ms;
    spent_ms_ += ms;
    return result.logits;
}

}  // namespace surefoot
