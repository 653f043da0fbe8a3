#include "speculative/speculator.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "speculative/history_drafter.h"
#include "speculative/json_drafter.h"

namespace surefoot {
namespace {

constexpr std::size_t remembered_bytes = std::size_t{1} << 18;
constexpr std::size_t bytes_per_token = 5;  // a generous average
// Some batch sizes are cheaper than the average, so drafting goes on a little past the point where it breaks even.
constexpr double slack = 0.9;

}  // namespace

Speculator::Speculator(const Decoder& target, std::unique_ptr<DraftModel> draft_model, DrafterFactory extra)
    : vocabulary_(target.vocabulary()),
      draft_model_(std::move(draft_model)),
      extra_(std::move(extra)),
      planner_(target.shape().recurrent),
      speller_(vocabulary_),
      earlier_answers_(remembered_bytes) {}

std::unique_ptr<Speculation> Speculator::start(TokenSpan prompt, std::size_t max_tokens, const Sampling& sampling,
                                               const Hints& hints) {
    auto speculation = std::make_unique<Speculation>();
    speculation->tokens_.assign(prompt.begin(), prompt.end());
    speculation->text_ = hints.prediction.substr(0, most_prediction_bytes) + vocabulary_->decode(prompt);
    const std::size_t bytes = speculation->text_.size();

    Passage passage(*vocabulary_, prompt);
    auto& drafters = speculation->drafters_;
    drafters.push_back(
        std::make_unique<HistoryDrafter>(speller_, earlier_answers_, bytes, bytes + max_tokens * bytes_per_token));
    drafters.push_back(
        std::make_unique<ChoiceDrafter>(*vocabulary_, recent_choices_, std::string(passage.lower_message())));
    drafters.push_back(std::make_unique<JsonDrafter>(speller_, std::move(passage), bytes, hints.keys));
    if (extra_) drafters.push_back(extra_());
    // Last, so that it knows which guess it has to beat.
    if (draft_model_) drafters.push_back(draft_model_->drafter(sampling, prompt.size()));
    return speculation;
}

Speculator::Choice Speculator::choose(Speculation& speculation, Situation situation, std::vector<Guess>& guesses) {
    Choice best;
    for (std::unique_ptr<Drafter>& drafter : speculation.drafters_) {
        if (!drafter) continue;
        std::vector<Guess> proposed;
        try {
            drafter->guess(situation, proposed);
        } catch (...) {
            log(LogLevel::Warning,
                std::string("a drafter failed and is left out of this request: ") + current_error().what());
            drafter.reset();
        }
        for (const Guess& guess : proposed) {
            if (!vocabulary_->contains(guess.token) || !situation.allows(guess.token)) continue;
            guesses.push_back(guess);
            const double rate = rates_.rate(guess);
            if (rate > best.rate) best = {guess, rate};
        }
        situation.best_rate = best.rate;
    }
    return best;
}

void Speculator::push(Speculation& speculation, Token token) const {
    speculation.tokens_.push_back(token);
    speculation.text_ += vocabulary_->piece(token);
}

Draft Speculator::draft(Speculation& speculation, TokenSpan tokens, Guide& guide, const Limits& limits) {
    for (const Token token : tokens.subspan(speculation.tokens_.size())) push(speculation, token);
    const std::size_t settled_bytes = speculation.text_.size();
    guide.mask();  // plain decoding needs this one too, so its failure is the request's own
    Draft draft;
    guide.look_ahead([&] { extend(draft, speculation, guide, limits); });
    speculation.tokens_.resize(tokens.size());
    speculation.text_.resize(settled_bytes);
    return draft;
}

// The draft is sound wherever the guide throws.
void Speculator::extend(Draft& draft, Speculation& speculation, Guide& guide, const Limits& limits) {
    const std::size_t settled_bytes = speculation.text_.size();
    const double saving_ms = planner_.saving_ms(limits.sequences);
    for (double acceptance = 1;;) {
        const std::optional<Token> forced = guide.forced();
        if (!draft.tokens.empty()) draft.proposal.tokens.back().wants_logits = !forced || limits.every_row;
        if (draft.tokens.size() == limits.length) break;

        const double verify_ms = planner_.verify_ms(limits.tokens + draft.tokens.size());
        Choice next{{forced.value_or(0), Origin::Forced}, 1};
        draft.guesses.emplace_back();
        if (!forced) {
            next = choose(speculation,
                          {.tokens = speculation.tokens_,
                           .text = speculation.text_,
                           .settled_bytes = settled_bytes,
                           .depth = draft.tokens.size(),
                           .mask = guide.mask(),
                           .saving_ms = acceptance * saving_ms,
                           .verify_ms = verify_ms},
                          draft.guesses.back());
            // No guess is certain, and the planner relies on that to tell guesses from forced tokens.
            acceptance *= std::min(next.rate, 0.99);
        }
        // An end token is never fed, so there is nothing to gain from drafting it.
        if (vocabulary_->is_end(next.guess.token) || (!forced && acceptance * saving_ms <= slack * verify_ms)) break;
        draft.tokens.push_back(next.guess.token);
        draft.origins.push_back(next.guess.origin);
        draft.proposal.tokens.push_back({acceptance});
        push(speculation, next.guess.token);
        guide.advance(next.guess.token);
    }
}

// Every guess is scored, also those that were not chosen or not verified. So a low acceptance rate can recover at
// no cost.
void Speculator::learn(Speculation& speculation, const Draft& draft, std::size_t depth, Token picked) {
    if (depth >= draft.guesses.size() || draft.guesses[depth].empty()) return;
    for (const Guess& guess : draft.guesses[depth]) rates_.record(guess, guess.token == picked);
    for (const std::unique_ptr<Drafter>& drafter : speculation.drafters_) {
        if (drafter) drafter->learn(depth, picked);
    }
}

void Speculator::remember(TokenSpan answer) { earlier_answers_.append(vocabulary_->decode(answer)); }

void Speculator::record_pass(std::size_t tokens, double ms) {
    planner_.record_pass(tokens, ms);
    if (draft_model_) draft_model_->record_target_pass(ms);
}

}  // namespace surefoot
