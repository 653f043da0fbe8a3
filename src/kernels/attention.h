// Attention over a cache of 16-bit floats or of Q8_0 blocks. Each key and value is read once for all the tokens of a
// span and all the query heads that share it, and cells that no token sees are never touched.
#pragma once

#include <cstddef>

#include "kernels/attention_plan.h"
#include "kernels/instruction_set.h"
#include "kernels/team.h"

namespace surefoot::kernels {

struct Attention {
    const AttentionPlan* plan = nullptr;
    std::size_t query_heads = 0;
    std::size_t cache_heads = 0;  // divides query_heads

    const float* queries = nullptr;
    std::size_t query_token_stride = 0;  // in floats
    std::size_t query_head_stride = 0;
    CacheView keys{};
    CacheView values{};

    float scale = 1;
    float softcap = 0;             // when not zero, a score s becomes softcap * tanh(s / softcap)
    const float* sinks = nullptr;  // for each query head, a score that has no value; or null

    float* output = nullptr;  // by token, then by query head
};

std::size_t scratch_bytes(const Attention& attention, std::size_t threads);

// The whole team passes the same `scratch`.
void attend(const InstructionSet& set, const Attention& attention, void* scratch, const Team& team);

}  // namespace surefoot::kernels
