#include "sampling/sampling.h"

#include "sampling/logits.h"

namespace surefoot {

void Sampling::process(std::span<float> logits, const ChainInput& input) const {
    penalties.apply(logits, input.tokens, input.prompt_length);
    bias.apply(logits);
    input.processor(logits, input.tokens);
    require_numbers(logits);
    input.before_mask(logits, input.tokens);
    if (input.mask != nullptr) apply_mask(logits, *input.mask);
}

}  // namespace surefoot
