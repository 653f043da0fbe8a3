// Reads a wish to indent as what it means in JSON without line ends.
//
// Many models lay their JSON out in lines, which the mask forbids, and the likeliest of the remaining tokens may then
// say the opposite: a line end after a number ends it, but the runner-up is another digit; after an opening bracket it
// promises a member, but the runner-up is the closing bracket. A comma after the last member is read likewise.
#pragma once

#include <span>
#include <string_view>

#include "base/token.h"
#include "model/vocabulary.h"

namespace surefoot {

// Moves the probability of such tokens to the allowed ones that mean the same. Call it before the mask is applied.
void fold_indentation(std::span<float> logits, const TokenMask& allowed, std::string_view answer,
                      const Vocabulary& vocabulary);

}  // namespace surefoot
