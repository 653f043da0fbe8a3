#include "model/worker.h"

#include <algorithm>
#include <limits>
#include <map>
#include <utility>

#include <fmt/core.h>
#include <ggml-backend-impl.h>
#include <ggml-rpc.h>

#include "base/error.h"
#include "base/log.h"
#include "model/cores.h"
#include "model/memory.h"
#include "model/rpc_socket.h"

namespace surefoot {
namespace {

// The client shares out the layers by what each device calls free, and ggml's CPU calls all of its memory so.
void limit_free_memory(ggml_backend_dev_t device, std::uint64_t limit) {
    static std::map<ggml_backend_dev_t, std::pair<decltype(device->iface.get_memory), std::uint64_t>> originals;
    originals[device] = {device->iface.get_memory, limit};
    device->iface.get_memory = [](ggml_backend_dev_t asked, std::size_t* free, std::size_t* total) {
        const auto& [get_memory, most] = originals.at(asked);
        get_memory(asked, free, total);
        if (ggml_backend_dev_type(asked) == GGML_BACKEND_DEVICE_TYPE_CPU) *free = available_memory();
        *free = std::min<std::uint64_t>(*free, most);
    };
}

}  // namespace

Worker::Worker(WorkerOptions options) : options_(std::move(options)), devices_(local_gpus()) {
    if (devices_.empty()) devices_.push_back(ggml_backend_dev_by_type(GGML_BACKEND_DEVICE_TYPE_CPU));
    for (ggml_backend_dev_t device : devices_)
        limit_free_memory(device, options_.memory.value_or(std::numeric_limits<std::uint64_t>::max()));
    if (options_.threads <= 0) options_.threads = usable_cores();
    require_threads(options_.threads - 1);
    options_.address.port = listen_for_rpc(options_.address.host, options_.address.port);
}

std::string Worker::describe() const {
    std::string text;
    for (ggml_backend_dev_t device : devices_) {
        std::size_t free = 0;
        std::size_t total = 0;
        ggml_backend_dev_memory(device, &free, &total);
        text += fmt::format("{}{} with {} MB", text.empty() ? "" : ", ", ggml_backend_dev_name(device), free / 1000000);
    }
    return text;
}

void Worker::serve() {
    for (;;) {
        try {
            ggml_backend_rpc_start_server(options_.address.text().c_str(), nullptr,
                                          static_cast<std::size_t>(options_.threads), devices_.size(), devices_.data());
        } catch (const std::exception& error) {
            log(LogLevel::Warning, fmt::format("dropped a client: {}", error.what()));
            continue;
        }
        throw Error(ErrorCode::Io, "the worker cannot start its device, or accept a connection");
    }
}

}  // namespace surefoot
