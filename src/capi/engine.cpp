#include "capi/engine.h"

#include <cstdlib>
#include <filesystem>
#include <system_error>
#include <utility>

#include <fmt/core.h>

#include "base/json.h"
#include "base/utf8.h"
#include "capi/handle.h"
#include "chat/markup.h"
#include "hub/hub.h"
#include "service/open.h"

using namespace surefoot;
using namespace surefoot::capi;

struct surefoot_engine final : Handle {
    explicit surefoot_engine(std::shared_ptr<const Loaded> given) : loaded(std::move(given)) {}
    std::shared_ptr<const Loaded> loaded;
};

std::shared_ptr<const Loaded> capi::loaded_by(const surefoot_engine* engine) {
    return required(engine, "engine").loaded;
}

std::shared_ptr<Service> capi::service_of(const surefoot_engine* engine) { return loaded_by(engine)->service; }

namespace {

constexpr std::uint32_t known_flags = SUREFOOT_ENGINE_NO_SPECULATION | SUREFOOT_ENGINE_STOCK_KERNELS |
                                      SUREFOOT_ENGINE_DRAFT_ANYWAY | SUREFOOT_ENGINE_NO_GPU;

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

// The ranges are those of the command line.
std::size_t at_most(std::uint32_t value, std::uint32_t most, const char* name) {
    if (value <= most) return value;
    throw Error(ErrorCode::InvalidInput, fmt::format("{} may be at most {}, not {}", name, most, value), name);
}

ServiceOptions options_of(const char* model, const surefoot_engine_options& given) {
    if (const std::uint32_t unknown = given.flags & ~known_flags; unknown != 0) {
        throw Error(ErrorCode::Unsupported,
                    fmt::format("surefoot {} does not know the flags {:#x}", surefoot_version(), unknown), "flags");
    }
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
    if (given.draft != nullptr) options.draft = given.draft;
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

std::shared_ptr<const Loaded> load(ServiceOptions options) {
    const int threads = options.engine.threads;
    const std::size_t parallel = options.engine.parallel;
    OpenedService opened = open_service(std::move(options));
    guard_against_fork();
    const std::size_t parts = std::strtoul(opened.model->metadata("split.count").c_str(), nullptr, 10);
    return std::make_shared<const Loaded>(Loaded{std::move(opened.service), std::move(opened.model),
                                                 std::make_unique<const Fingerprint>(opened.file, parts), threads,
                                                 parallel});
}

}  // namespace

surefoot_status surefoot_pull(const char* model, surefoot_progress_callback progress, void* user, char** path) {
    return guarded(
        [&] {
            required(path, "path");
            require_may_wait("pulling a model");
            const std::string file = resolve_model(&required(model, "model"), observer_for(progress, user));
            // Nothing has looked inside a file that the caller named.
            if (file == model) describe_model(file);
            *path = hand_out(file);
        },
        path);
}

surefoot_status surefoot_engine_load(const char* model, const surefoot_engine_options* options,
                                     surefoot_engine** engine) {
    return guarded(
        [&] {
            required(engine, "engine");
            require_may_wait("loading a model");
            *engine = new surefoot_engine(load(options_of(model, read_struct(options, "options"))));
        },
        engine);
}

void surefoot_engine_free(surefoot_engine* engine) { Handle::release(engine); }

surefoot_status surefoot_engine_describe(const surefoot_engine* engine, char** json) {
    return guarded(
        [&] {
            const auto service = service_of(engine);
            const Vocabulary& vocabulary = *service->engine().vocabulary();
            required(json, "json");
            *json = hand_out(dump_compact({{"model", service->name()},
                                           {"context", service->engine().context_length()},
                                           {"vocabulary_size", vocabulary.size()},
                                           {"end_tokens", vocabulary.end_tokens()}}));
        },
        json);
}

surefoot_status surefoot_engine_tokenize(const surefoot_engine* engine, const char* text, int controls,
                                         surefoot_token** tokens, size_t* count) {
    return guarded(
        [&] {
            const auto vocabulary = loaded_by(engine)->model->vocabulary();
            const std::string_view view = required_text(text, "text");
            required(tokens, "tokens");
            required(count, "count");
            const Tokens encoded =
                controls != 0 ? encode_more_markup(view, *vocabulary, false) : vocabulary->encode(view);
            *tokens = hand_out(encoded);
            *count = encoded.size();
        },
        tokens, count);
}

surefoot_status surefoot_engine_detokenize(const surefoot_engine* engine, const surefoot_token* tokens, size_t count,
                                           char** bytes, size_t* size) {
    return guarded(
        [&] {
            const auto vocabulary = loaded_by(engine)->model->vocabulary();
            const TokenSpan given = required_tokens(tokens, count);
            required(bytes, "bytes");
            require_known(given, *vocabulary);
            const std::string decoded = vocabulary->decode(given);
            *bytes = hand_out(decoded);
            if (size != nullptr) *size = decoded.size();
        },
        bytes, size);
}
