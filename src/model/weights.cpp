#include "model/weights.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <exception>
#include <fstream>
#include <system_error>

#include <fmt/core.h>
#include <llama.h>

#include "base/log.h"
#include "base/text.h"
#include "kernels/instruction_set.h"
#include "kernels/weight_buffer.h"
#include "model/backend.h"
#include "model/llama_vocabulary.h"
#include "model/memory.h"
#include "model/placement.h"
#include "model/split.h"

namespace surefoot {
namespace {

// llama.cpp tells the cause of a failure only in words.
Error failure_to_load(const std::filesystem::path& path, std::string_view verdict, std::string_view reason) {
    constexpr std::array signs{"bad_alloc", "to allocate", "Cannot allocate memory", "out of memory",
                               "mem_buffer != NULL"};
    if (std::ranges::none_of(signs, [&](const char* sign) { return contains(reason, sign); }))
        return load_error(ErrorCode::InvalidModel, path,
                          verdict.empty() ? std::string(reason) : fmt::format("{} ({})", verdict, reason));
    return load_error(
        ErrorCode::TooLarge, path,
        fmt::format("there is not enough memory ({}); free some, raise the process's limit, or use a smaller "
                    "model or quantization",
                    reason));
}

void require_gguf(const std::filesystem::path& path) {
    std::error_code ignored;
    if (!std::filesystem::exists(path, ignored)) throw load_error(ErrorCode::NotFound, path, "there is no such file");
    if (!std::filesystem::is_regular_file(path, ignored))
        throw load_error(ErrorCode::InvalidModel, path, "it is not a file");
    std::ifstream file(path, std::ios::binary);
    if (!file) throw load_error(ErrorCode::Io, path, std::generic_category().message(errno));
    std::array<char, 4> magic{};
    if (!file.read(magic.data(), magic.size()) || std::string_view(magic.data(), magic.size()) != "GGUF") {
        throw load_error(ErrorCode::InvalidModel, path, "it is not a GGUF file");
    }
}

// llama.cpp would take an exception from its progress callback for a damaged file.
struct Progress {
    const LoadObserver& observer;
    std::exception_ptr stopped;

    static bool report(float part, void* self) {
        Progress& progress = *static_cast<Progress*>(self);
        try {
            if (progress.observer) progress.observer(part);
        } catch (...) {
            progress.stopped = std::current_exception();
        }
        return !progress.stopped;
    }
};

std::shared_ptr<llama_model> load(const std::filesystem::path& path, llama_model_params params,
                                  const LoadObserver& observer = {}) {
    require_gguf(path);
    Progress progress{observer};
    params.progress_callback = Progress::report;
    params.progress_callback_user_data = &progress;
    take_backend_errors();
    llama_model* model = nullptr;
    std::string reason;
    try {
        model = llama_model_load_from_file(path.c_str(), params);
        reason = take_backend_errors();
    } catch (const std::exception& error) {
        reason = take_backend_errors();
        reason += (reason.empty() ? "" : "; ") + std::string(error.what());
    }
    if (model == nullptr) {
        if (progress.stopped) std::rethrow_exception(progress.stopped);
        throw failure_to_load(path, "it is truncated, damaged or of an unknown kind", reason);
    }
    return {model, llama_model_free};
}

// Empty if this share of the weights fits in memory.
std::optional<std::uint64_t> packing_budget(const std::filesystem::path& path, const ModelOptions& options,
                                            double share) {
    std::uint64_t bytes = 0;
    for (const std::filesystem::path& part : parts_of(path)) {
        std::error_code missing;
        if (const std::uintmax_t size = std::filesystem::file_size(part, missing); !missing) bytes += size;
    }
    bytes = static_cast<std::uint64_t>(static_cast<double>(bytes) * share);
    // The rest is for the cache and the program.
    const std::uint64_t room = options.memory.value_or(available_memory() / 100 * 85);
    if (!options.weights || bytes <= room) return std::nullopt;
    log(LogLevel::Warning,
        fmt::format("{} has {} MB of weights, and there is memory for {} MB; most are read from the file as they are "
                    "needed, which is slower",
                    path.filename().string(), bytes / 1000000, room / 1000000));
    return room / 2;
}

llama_model_params default_params() {
    start_backend();
    kernels::register_with_ggml();
    return llama_model_default_params();
}

}  // namespace

Error load_error(ErrorCode code, const std::filesystem::path& path, std::string_view reason) {
    return {code, fmt::format("cannot load the model {}: {}", path.string(), reason)};
}

Weights load_weights(const std::filesystem::path& path, const ModelOptions& options, const LoadObserver& observer) {
    llama_model_params params = default_params();
    Devices devices = devices_for(options);
    // The share of the layers that stays on the CPU.
    double on_cpu = devices.empty() ? 1 : 0;
    if (!devices.empty() && options.gpu_layers)
        on_cpu = std::max(0.0, 1 - static_cast<double>(*options.gpu_layers) / std::max(layers_in(path), 1));
    devices.push_back(nullptr);
    params.devices = devices.data();
    params.n_gpu_layers = options.gpu_layers.value_or(-1);
    params.load_mtp = options.prediction_head;
    if (!options.weights) {
        params.no_alloc = true;
        params.load_mode = LLAMA_LOAD_MODE_NONE;
    }
    Weights weights;
    if (options.kernels == Kernels::Auto && on_cpu > 0) weights.instruction_set = kernels::chosen_instruction_set();
    std::optional<kernels::PackingScope> packing;
    if (weights.instruction_set != nullptr) {
        params.no_host = true;  // or a GPU's staging buffer would get the weights
        packing.emplace(packing_budget(path, options, on_cpu));
    }
    try {
        weights.handle = load(path, params, observer);
    } catch (const Error&) {
        require_workers(options.workers);
        throw;
    }
    require_workers(options.workers);
    return weights;
}

std::shared_ptr<llama_model> load_metadata(const std::filesystem::path& path) {
    llama_model_params params = default_params();
    params.vocab_only = true;
    ggml_backend_dev_t no_device = nullptr;
    params.devices = &no_device;
    return load(path, params);
}

std::shared_ptr<const Vocabulary> vocabulary_of(const std::shared_ptr<llama_model>& model,
                                                const std::filesystem::path& path) {
    try {
        return read_vocabulary(model);
    } catch (const std::exception& error) {
        throw failure_to_load(path, "", error.what());
    }
}

}  // namespace surefoot
