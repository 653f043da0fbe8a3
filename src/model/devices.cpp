#include "model/devices.h"

#include <charconv>
#include <mutex>

#include <fmt/core.h>
#include <ggml-rpc.h>

#include "base/error.h"
#include "base/log.h"
#include "model/backend.h"
#include "model/rpc_socket.h"

namespace surefoot {
namespace {

// Of one back end, since another would find the same GPUs again.
Devices devices_of_type(enum ggml_backend_dev_type type) {
    Devices found;
    for (std::size_t index = 0; index < ggml_backend_dev_count(); ++index) {
        ggml_backend_dev_t device = ggml_backend_dev_get(index);
        if (ggml_backend_dev_type(device) != type) continue;
        if (found.empty() || ggml_backend_dev_backend_reg(device) == ggml_backend_dev_backend_reg(found.front()))
            found.push_back(device);
    }
    return found;
}

}  // namespace

Devices local_gpus() {
    start_backend();
    Devices gpus = devices_of_type(GGML_BACKEND_DEVICE_TYPE_GPU);
    if (gpus.empty()) gpus = devices_of_type(GGML_BACKEND_DEVICE_TYPE_IGPU);
#ifdef SUREFOOT_GPU
    static std::once_flag once;
    if (gpus.empty()) {
        std::call_once(once, [] {
            log(LogLevel::Warning, "found no " SUREFOOT_GPU " driver or no GPU for it; running on the CPU");
        });
    }
#endif
    return gpus;
}

WorkerAddress WorkerAddress::parse(std::string_view text) {
    const std::size_t colon = text.find(':');
    WorkerAddress address{std::string(text.substr(0, colon)), -1};
    const char* end = text.data() + text.size();
    if (colon == 0 || colon == std::string_view::npos ||
        std::from_chars(text.data() + colon + 1, end, address.port).ptr != end || address.port < 0 ||
        address.port > 65535) {
        throw Error(ErrorCode::InvalidInput,
                    fmt::format("\"{}\" is not HOST:PORT, with a name or an IPv4 address, as in 10.0.0.2:50052", text));
    }
    return address;
}

Devices devices_of(const WorkerAddress& worker) {
    start_backend();
    ggml_backend_reg_t found = nullptr;
    try {
        found = ggml_backend_rpc_add_server(worker.text().c_str());
    } catch (const Error& error) {
        if (error.code() == ErrorCode::Network) throw;
    }
    if (found == nullptr) {
        throw loss_of_worker(worker.text())
            .value_or(Error(ErrorCode::Network,
                            fmt::format("the worker {} is of another version; run the same surefoot on every machine",
                                        worker.text())));
    }
    Devices devices;
    for (std::size_t index = 0; index < ggml_backend_reg_dev_count(found); ++index)
        devices.push_back(ggml_backend_reg_dev_get(found, index));
    return devices;
}

bool is_worker(ggml_backend_device* device) {
    return device != nullptr && ggml_backend_dev_backend_reg(device) == ggml_backend_rpc_reg();
}

void require_workers(const std::vector<WorkerAddress>& workers) {
    for (const WorkerAddress& worker : workers) {
        if (const std::optional<Error> loss = loss_of_worker(worker.text())) throw Error(*loss);
    }
}

}  // namespace surefoot
