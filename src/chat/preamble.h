// Finds where a rendered prompt passes from what conversations share, such as tools and instructions, to the user's
// text.
#pragma once

#include <cstddef>

#include "base/token.h"
#include "chat/message.h"
#include "model/vocabulary.h"

namespace surefoot {

// The tokens before the first user message's text that do not depend on it. Zero if the prompt does not show that text.
// It is only a hint for the cache.
std::size_t preamble_length(TokenSpan prompt, const Messages& messages, const Vocabulary& vocabulary);

}  // namespace surefoot
