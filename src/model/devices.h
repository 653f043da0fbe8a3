// The devices that take a model's layers from the CPU: workers on other machines, and this machine's GPUs.
#pragma once

#include <string>
#include <string_view>
#include <vector>

struct ggml_backend_device;

namespace surefoot {

using Devices = std::vector<ggml_backend_device*>;

// The discrete ones, or else the integrated ones. A build for GPUs that finds none says so, once.
Devices local_gpus();

struct WorkerAddress {
    std::string host;
    int port = 0;

    // Throws InvalidInput unless the text is HOST:PORT.
    static WorkerAddress parse(std::string_view text);
    std::string text() const { return host + ":" + std::to_string(port); }
};

// Throws Network, with the worker's address.
Devices devices_of(const WorkerAddress& worker);
bool is_worker(ggml_backend_device* device);

// A lost worker leaves meaningless results, and no error. So this must follow whatever they have computed.
void require_workers(const std::vector<WorkerAddress>& workers);

}  // namespace surefoot
