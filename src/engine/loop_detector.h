// Notices a model that repeats itself under a constraint, from the tokens alone.
//
// A loop is a run of at least 200 tokens in which one unit comes at least four times more often than its words do in
// the prompt. A run that the constraint itself demands, as minItems may, is no loop.
#pragma once

#include <cstddef>

#include "base/token.h"
#include "constraint/guide.h"
#include "model/vocabulary.h"

namespace surefoot {

class LoopDetector {
public:
    // Call it after each token. The guide stands at the end of `generated`, which may grow by `room` more.
    bool is_looping(TokenSpan prompt, TokenSpan generated, std::size_t room, Guide& guide,
                    const Vocabulary& vocabulary);

private:
    std::size_t next_check_ = 0;  // in generated tokens
};

}  // namespace surefoot
