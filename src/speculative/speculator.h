// Builds drafts from the constraint's forced tokens and the drafters' guesses, and learns from what the model picks.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "constraint/guide.h"
#include "sampling/sampling.h"
#include "speculative/acceptance_rates.h"
#include "speculative/choice_drafter.h"
#include "speculative/draft_model.h"
#include "speculative/drafter.h"
#include "speculative/hints.h"
#include "speculative/planner.h"
#include "speculative/speller.h"
#include "speculative/text_index.h"

namespace surefoot {

struct Draft {
    Tokens tokens;
    std::vector<Origin> origins;
    Proposal proposal;
    // The guesses at each depth, chosen or not. There may be one more depth than tokens.
    std::vector<std::vector<Guess>> guesses;
};

using DrafterFactory = std::function<std::unique_ptr<Drafter>()>;

// The drafters of one sequence, and its text.
class Speculation {
    friend class Speculator;

    std::vector<std::unique_ptr<Drafter>> drafters_;
    Tokens tokens_;
    std::string text_;
};

// What is learned here serves every sequence of an engine. It is used by the engine's thread alone.
class Speculator {
public:
    struct Limits {
        std::size_t length = 0;
        std::size_t tokens = 1;     // in the batch without drafts
        std::size_t sequences = 1;  // generating in this step
        bool every_row = false;     // forced tokens need logits too
    };

    // Both `draft_model` and `extra` may be null.
    Speculator(const Decoder& target, std::unique_ptr<DraftModel> draft_model, DrafterFactory extra);

    // The result must not outlive this object or `sampling`.
    std::unique_ptr<Speculation> start(TokenSpan prompt, std::size_t max_tokens, const Sampling& sampling,
                                       const Hints& hints);
    // `tokens` extends those of the last call. The guide stands at their end, and is left there.
    Draft draft(Speculation& speculation, TokenSpan tokens, Guide& guide, const Limits& limits);
    void learn(Speculation& speculation, const Draft& draft, std::size_t depth, Token picked);
    void remember(TokenSpan answer);
    void record_pass(std::size_t tokens, double ms);

    Planner& planner() { return planner_; }
    double draft_model_ms() const { return draft_model_ ? draft_model_->spent_ms() : 0; }

private:
    struct Choice {
        Guess guess;
        double rate = 0;
    };
    void push(Speculation& speculation, Token token) const;
    void extend(Draft& draft, Speculation& speculation, Guide& guide, const Limits& limits);
    Choice choose(Speculation& speculation, Situation situation, std::vector<Guess>& guesses);

    std::shared_ptr<const Vocabulary> vocabulary_;
    std::unique_ptr<DraftModel> draft_model_;
    DrafterFactory extra_;
    Planner planner_;
    AcceptanceRates rates_;
    Speller speller_;
    TextIndex earlier_answers_;
    RecentChoices recent_choices_;
};

}  // namespace surefoot
