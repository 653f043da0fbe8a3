// Guesses from logits that were computed anyway. Every verified row, accepted or not, says which tokens tend to follow
// its last few, and which the model is considering just now.
#pragma once

#include <cstddef>
#include <map>
#include <unordered_set>
#include <vector>

#include "sampling/sampler.h"
#include "speculative/drafter.h"
#include "speculative/successor_ranker.h"
#include "speculative/successor_table.h"

namespace surefoot {

// What all the sequences of an engine learn together.
struct Recycling {
    SuccessorTable table;
    SuccessorRanker free_text;
    SuccessorRanker constrained;
};

class RecyclingDrafter final : public Drafter {
public:
    // Unless `contributes`, it reads the engine's table and leaves nothing in it.
    RecyclingDrafter(Recycling& shared, bool contributes, TokenSpan prompt, std::size_t max_tokens,
                     const Sampler& sampler);

    void begin_draft() { nodes_.clear(); }
    void guess(const Situation& situation, std::vector<Guess>& guesses) override;
    void learn(std::size_t node, Token picked) override;

    // Takes the row of a node of the present draft, parents first. `context` ends with the node's token.
    void recycle(std::size_t node, std::size_t parent, TokenSpan context, Successors successors);

private:
    struct Node {
        std::vector<Candidate> candidates;
        SuccessorRanker* ranker = nullptr;
        Successors row;
        Tokens children;
        Successors after_children;  // the sum of their rows
    };

    Recycling& shared_;
    bool contributes_;
    std::size_t prompt_length_;
    Sampler sampler_;
    SuccessorTable own_;
    std::unordered_set<Token> prompt_tokens_;
    Successors recent_;
    Successors rejected_;
    std::map<std::size_t, Node> nodes_;  // of the present draft
};

}  // namespace surefoot
