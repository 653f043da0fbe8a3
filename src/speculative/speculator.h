// Builds drafts from the constraint's forced tokens and the drafters' guesses, and learns from what the model picks.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "constraint/guide.h"
#include "sampling/sampling.h"
#include "speculative/acceptance_rates.h"
#include "speculative/choice_drafter.h"
#include "speculative/draft.h"
#include "speculative/draft_model.h"
#include "speculative/hints.h"
#include "speculative/recycling_drafter.h"
#include "speculative/speller.h"
#include "speculative/text_index.h"

namespace surefoot {

using DrafterFactory = std::function<std::unique_ptr<Drafter>()>;

// Each part is optional.
struct SpeculatorOptions {
    std::vector<std::unique_ptr<DraftModel>> draft_models;
    DrafterFactory extra_drafter;
    std::optional<SuccessorTable> warm_start;
    bool trees = true;  // where the decoder can verify them
};

// The drafters of one sequence, and its text.
class Speculation {
    friend class Speculator;

    std::vector<std::unique_ptr<Drafter>> drafters_;
    std::unique_ptr<RecyclingDrafter> recycler_;
    std::vector<std::unique_ptr<Drafter>> models_;  // they take real time
    Tokens tokens_;
    std::string text_;
};

// What is learned here serves every sequence of an engine. It is used by the engine's thread alone.
class Speculator {
public:
    struct Limits {
        std::size_t length = 0;     // in nodes
        std::size_t tokens = 1;     // in the batch without drafts
        std::size_t sequences = 1;  // generating in this step
        bool every_row = false;     // forced tokens need logits too
    };

    explicit Speculator(const Decoder& target, SpeculatorOptions options = {});

    // The result must not outlive this object or `sampling`. Unless `contributes`, its logits serve no other sequence.
    std::unique_ptr<Speculation> start(TokenSpan prompt, std::size_t max_tokens, const Sampling& sampling,
                                       const Hints& hints, bool contributes = true);
    // `tokens` extends those of the last call. The guide stands at their end, and is left there.
    Draft draft(Speculation& speculation, TokenSpan tokens, Guide& guide, const Limits& limits);
    // Takes the logits of a node of the last draft, parents first, before any of them is picked from.
    static void recycle(Speculation& speculation, const Draft& draft, std::size_t node, std::span<const float> logits);
    void learn(Speculation& speculation, const Draft& draft, std::size_t node, Token picked);
    void remember(TokenSpan answer);
    void record_pass(std::size_t tokens, double ms);

    Planner& planner() { return planner_; }
    double draft_model_ms() const;

private:
    void push(Speculation& speculation, Token token) const;
    void grow(Draft& draft, Speculation& speculation, Guide& guide, const Limits& limits);
    std::vector<Choice> choose(Speculation& speculation, Situation situation, std::vector<Guess>& guesses);

    std::shared_ptr<const Vocabulary> vocabulary_;
    std::vector<std::unique_ptr<DraftModel>> draft_models_;
    DrafterFactory extra_drafter_;
    bool trees_;
    Planner planner_;
    AcceptanceRates rates_;
    Speller speller_;
    TextIndex earlier_answers_;
    RecentChoices recent_choices_;
    Recycling recycling_;
};

}  // namespace surefoot
