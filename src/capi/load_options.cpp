#include "capi/load_options.h"

#include <filesystem>
#include <system_error>

#include <fmt/core.h>

#include "base/utf8.h"
#include "capi/call.h"

namespace surefoot::capi {
namespace {

constexpr std::uint32_t known_flags = SUREFOOT_ENGINE_NO_SPECULATION | SUREFOOT_ENGINE_STOCK_KERNELS |
                                      SUREFOOT_ENGINE_DRAFT_ANYWAY | SUREFOOT_ENGINE_NO_GPU |
                                      SUREFOOT_ENGINE_CACHE_Q8_0;

// The ranges are those of the command line.
std::size_t at_most(std::uint32_t value, std::uint32_t most, const char* name) {
    if (value <= most) return value;
    throw Error(ErrorCode::InvalidInput, fmt::format("{} may be at most {}, not {}", name, most, value), name);
}

}  // namespace

void require_flags(std::uint32_t flags, std::uint32_t known) {
    if (const std::uint32_t unknown = flags & ~known; unknown != 0) {
        throw Error(ErrorCode::Unsupported,
                    fmt::format("surefoot {} does not know the flags {:#x}", surefoot_version(), unknown), "flags");
    }
}

PullObserver observer_for(surefoot_progress_callback callback, void* user) {
    return [callback, user](const PullProgress& step) {
        if (callback == nullptr) return;
        const std::string action(step.action);
        const std::string subject = to_valid_utf8(step.subject);
        const surefoot_progress progress{sizeof progress, action.c_str(), subject.c_str(), step.done, step.total};
        const InCallback inside(InCallback::Kind::Progress);
        if (callback(user, &progress) != 0) {
            throw Failure(SUREFOOT_CANCELLED, fmt::format("the progress callback stopped {} {}", action, subject));
        }
    };
}

ServiceOptions options_of(const char* model, const surefoot_engine_options& given) {
    require_flags(given.flags, known_flags);
    const auto has = [&](std::uint32_t flag) { return (given.flags & flag) != 0; };
    if (has(SUREFOOT_ENGINE_NO_GPU) && given.gpu_layers != 0)
        throw Error(ErrorCode::InvalidInput, "gpu_layers cannot be combined with SUREFOOT_ENGINE_NO_GPU", "gpu_layers");
    if (given.context == 1) throw Error(ErrorCode::InvalidInput, "context must be at least 2", "context");

    ServiceOptions options{.name = &required(model, "model"),
                           .model = {.kernels = has(SUREFOOT_ENGINE_STOCK_KERNELS) ? Kernels::Stock : Kernels::Auto},
                           .engine = {.threads = static_cast<int>(at_most(given.threads, 512, "threads")),
                                      .context = at_most(given.context, 1U << 30, "context"),
                                      .parallel = std::max<std::size_t>(at_most(given.parallel, 64, "parallel"), 1),
                                      .spare_slots = at_most(given.spare_slots, 192, "spare_slots"),
                                      .speculate = !has(SUREFOOT_ENGINE_NO_SPECULATION),
                                      .draft_anyway = has(SUREFOOT_ENGINE_DRAFT_ANYWAY)}};
    if (has(SUREFOOT_ENGINE_NO_GPU) || given.gpu_layers != 0)
        options.model.gpu_layers = static_cast<int>(at_most(given.gpu_layers, 1U << 30, "gpu_layers"));
    if (has(SUREFOOT_ENGINE_CACHE_Q8_0)) options.engine.cache_type = CacheType::Q8_0;
    if (given.draft != nullptr) options.draft = given.draft;
    if (given.mmproj != nullptr) options.projector = given.mmproj;
    std::vector<std::string> adapters;
    for (const char* const* each = given.adapters; each != nullptr && *each != nullptr; ++each)
        adapters.emplace_back(*each);
    options.adapters = adapter_sources(adapters);
    if (given.chat_template != nullptr) {
        options.chat_template = required_text(given.chat_template, "chat_template");
        if (options.chat_template.empty())
            throw Error(ErrorCode::InvalidInput, "chat_template is empty", "chat_template");
    }

    const PullObserver observer = observer_for(given.progress, given.progress_user);
    options.locate = [observer](const std::string& name) { return resolve_model(name, observer).string(); };
    options.loading = [observer](const std::filesystem::path& file, float part) {
        std::error_code unknown;
        const std::uintmax_t size = std::filesystem::file_size(file, unknown);
        const std::uint64_t total = unknown ? 0 : size;
        observer({"loading", file.filename().string(), static_cast<std::uint64_t>(part * static_cast<double>(total)),
                  total});
    };
    return options;
}

}  // namespace surefoot::capi
