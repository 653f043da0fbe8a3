// Lends this machine's GPUs, or else its CPU, to one program at a time, over ggml's RPC protocol. The protocol has no
// authentication, and whoever reaches the port can run code in this process.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "model/devices.h"

namespace surefoot {

struct WorkerOptions {
    WorkerAddress address;                // port zero picks a free one
    int threads = 0;                      // zero means usable_cores()
    std::optional<std::uint64_t> memory;  // the most that each device offers; by default, what is available
};

// A process has at most one.
class Worker {
public:
    // Starts to listen. Throws Io.
    explicit Worker(WorkerOptions options);

    const WorkerAddress& address() const { return options_.address; }
    // Each device, with the memory that it offers.
    std::string describe() const;

    [[noreturn]] void serve();

private:
    WorkerOptions options_;
    Devices devices_;
};

}  // namespace surefoot
