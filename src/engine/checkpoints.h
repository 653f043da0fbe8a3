// Where a sequence's cache gets checkpoints, on a model whose later tokens overwrite earlier state.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "engine/request.h"
#include "model/decoder.h"
#include "speculative/planner.h"

namespace surefoot {

// A shared prefix of this many tokens is worth a wait or a checkpoint.
inline constexpr std::size_t worthwhile_prefix = 32;

// The prompt's stable length, or else all of it but the last token.
std::size_t stable_length_of(const Prompt& prompt);

// The lengths of a prompt to which later requests are likely to come back.
class PromptCheckpoints {
public:
    PromptCheckpoints() = default;
    // The slot holds `cached` tokens of the prompt, and some earlier prompt had `common` in common with it.
    PromptCheckpoints(const Request& request, std::size_t cached, std::size_t common);
    void add(std::size_t length);

    // The first of them above `length`. A chunk must end there.
    std::optional<std::size_t> next_after(std::size_t length) const;
    void take_if_due(Decoder& decoder, Slot slot) const;

private:
    std::vector<std::size_t> lengths_;  // rising
};

// Lets a recurrent model go back if the planned draft is rejected, and tells the planner what that cost.
void checkpoint_before_draft(Decoder& decoder, Slot slot, const Proposal& proposal, Planner& planner);

}  // namespace surefoot
