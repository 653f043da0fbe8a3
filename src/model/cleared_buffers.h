// llama.cpp zeroes its caches and its outputs as it allocates them. On Linux the linker sends that call here:
//
// - It is the last moment to ask for huge pages. Attention jumps between cells, and would miss the TLB at most of them.
// - Even an encoder, which has no logits, gets a row of them for each token of a batch. For a multilingual vocabulary
//   that is 1 MB a token. Pages that nobody touches take no memory.
#pragma once

namespace surefoot {

// While one lives, llama.cpp does not zero the buffers that this thread allocates.
class LeaveOutputsUntouched {
public:
    LeaveOutputsUntouched();
    ~LeaveOutputsUntouched();
    LeaveOutputsUntouched(const LeaveOutputsUntouched&) = delete;
    LeaveOutputsUntouched& operator=(const LeaveOutputsUntouched&) = delete;
};

}  // namespace surefoot
