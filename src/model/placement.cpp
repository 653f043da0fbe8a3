#include "model/placement.h"

#include <ggml-cpp.h>

#include <algorithm>
#include <map>
#include <memory>

#include <fmt/core.h>
#include <llama-ext.h>

#include "base/error.h"
#include "kernels/weight_buffer.h"
#include "model/backend.h"

namespace surefoot {
namespace {

// Left free on a device, for the pools that its back end allocates as it runs: a tenth, up to this.
constexpr std::uint64_t most_margin = std::uint64_t{1} << 30;

// Loads the shapes alone, and lets llama.cpp say what it would allocate where.
bool fits(const std::filesystem::path& path, ModelOptions options, const Devices& devices,
          const std::function<ContextOptions(const Model&)>& context_for, std::uint64_t reserve) {
    options.weights = false;
    const auto model = std::make_shared<const Model>(path, options);
    const kernels::PackingScope packing;  // our buffer type takes a weight that has no data only there
    const Context context(model, context_for(*model));
    std::map<ggml_backend_dev_t, std::uint64_t> needed;
    if (const auto gpu = std::ranges::find_if_not(devices, is_worker); gpu != devices.end()) needed[*gpu] = reserve;
    for (const auto& [type, bytes] : llama_get_memory_breakdown(context.handle())) {
        if (!ggml_backend_buft_is_host(type))
            needed[ggml_backend_buft_get_device(type)] += bytes.model + bytes.context + bytes.compute;
    }
    return std::ranges::all_of(devices, [&](ggml_backend_dev_t device) {
        std::size_t free = 0;
        std::size_t total = 0;
        ggml_backend_dev_memory(device, &free, &total);
        return needed[device] <= free - std::min<std::uint64_t>(free / 10, most_margin);
    });
}

}  // namespace

Devices devices_for(const ModelOptions& options) {
    if (options.gpu_layers == 0) {
        if (options.workers.empty()) return {};
        throw Error(ErrorCode::InvalidInput, mention("gpu_layers") + " 0 leaves nothing for the workers");
    }
    Devices devices;
    for (const WorkerAddress& worker : options.workers)
        std::ranges::copy(devices_of(worker), std::back_inserter(devices));
    std::ranges::copy(local_gpus(), std::back_inserter(devices));
    if (devices.empty() && options.gpu_layers) {
        throw Error(
            ErrorCode::Unsupported,
            mention("gpu_layers") + " needs a GPU and a build with SUREFOOT_CUDA, SUREFOOT_VULKAN or SUREFOOT_METAL");
    }
    if (devices.size() > llama_max_devices()) {
        throw Error(ErrorCode::TooLarge,
                    fmt::format("a model can be split over {} devices, not {}", llama_max_devices(), devices.size()));
    }
    return devices;
}

int layers_in(const std::filesystem::path& path) try {
    start_backend();
    std::error_code ignored;
    if (!std::filesystem::is_regular_file(path, ignored)) return 0;
    const gguf_context_ptr file(gguf_init_from_file(path.c_str(), {.no_alloc = true, .ctx = nullptr}));
    const std::int64_t name_key = file ? gguf_find_key(file.get(), "general.architecture") : -1;
    if (name_key < 0) return 0;
    const std::string architecture = gguf_get_val_str(file.get(), name_key);
    const std::int64_t key = gguf_find_key(file.get(), (architecture + ".block_count").c_str());
    return key < 0 ? 0 : static_cast<int>(std::min(gguf_get_val_u32(file.get(), key), 1U << 16)) + 1;
} catch (const Error&) {
    return 0;  // a key has the wrong type
}

ModelOptions fit_layers(const std::filesystem::path& path, ModelOptions options,
                        const std::function<ContextOptions(const Model&)>& context_for, std::uint64_t reserve) {
    if (options.gpu_layers) return options;
    const Devices devices = devices_for(options);
    if (devices.empty() || fits(path, options, devices, context_for, reserve)) return options;
    int held = 0;
    for (int too_many = layers_in(path); too_many - held > 1;) {
        options.gpu_layers = (held + too_many) / 2;
        (fits(path, options, devices, context_for, reserve) ? held : too_many) = *options.gpu_layers;
    }
    if (held == 0 && !options.workers.empty()) {
        throw Error(
            ErrorCode::TooLarge,
            "the workers have no room for even one layer; give them more memory, or lower " + mention("context"));
    }
    options.gpu_layers = held;
    return options;
}

}  // namespace surefoot
