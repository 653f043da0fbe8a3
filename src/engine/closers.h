// Keeps a closing bracket from winning only because the mask forbids what the model wanted instead.
//
// A model that indents its JSON follows an opening bracket with a line end, which says that something comes. The mask
// allows no line end, and of what is left the closing bracket is often the likeliest: the answer would be {}.
#pragma once

#include <span>
#include <string_view>

#include "base/token.h"
#include "model/vocabulary.h"

namespace surefoot {

// Call it before the mask is applied. It always leaves an allowed token that is not masked, if there was one.
void mask_unmeant_closers(std::span<float> logits, const TokenMask& allowed, std::string_view answer,
                          const Vocabulary& vocabulary);

}  // namespace surefoot
