// llama.cpp sets aside a row of logits for each token of a batch and zeroes them, even for an encoder, which has none.
// For a multilingual vocabulary that is 1 MB a token. Pages that nobody touches take no memory, so on Linux the linker
// sends that call here.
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
