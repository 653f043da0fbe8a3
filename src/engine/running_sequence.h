// A sequence that has a slot, with what the step keeps for it from one pass to the next.
#pragma once

#include <exception>
#include <memory>

#include "engine/aside.h"
#include "engine/checkpoints.h"
#include "engine/sequence.h"
#include "engine/sequence_timer.h"
#include "model/decoder.h"
#include "speculative/speculator.h"

namespace surefoot {

struct RunningSequence {
    Sequence& sequence;
    SequenceTimer timer;
    Slot slot = 0;  // between steps it holds a prefix of the sequence's tokens, without the last
    LogitsProcessor processor{};
    PromptCheckpoints checkpoints;
    std::unique_ptr<Speculation> speculation;
    std::exception_ptr failure;   // set by a step; it touches no other sequence
    bool may_step_aside = false;  // otherwise all its work is done in the step
    bool appends_aside = false;   // the work aside adds a token, and its step has ended
    Aside aside{};                // while it is busy, nothing else may touch the sequence
};

}  // namespace surefoot
