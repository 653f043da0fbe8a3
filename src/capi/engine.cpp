#include "capi/engine.h"

#include <cstdlib>
#include <utility>

#include "base/json.h"
#include "capi/handle.h"
#include "capi/load_options.h"
#include "chat/markup.h"
#include "hub/hub.h"
#include "protocol/score.h"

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

std::shared_ptr<const Loaded> load(ServiceOptions options) {
    const int threads = options.engine.threads;
    const std::size_t parallel = options.engine.parallel;
    const CacheType cache_type = options.engine.cache_type;
    const ServiceOptions for_teammates{.model = options.model, .engine = options.engine};
    OpenedService opened = open_service(std::move(options));
    guard_against_fork();
    const std::size_t parts = std::strtoul(opened.model->metadata("split.count").c_str(), nullptr, 10);
    return std::make_shared<const Loaded>(Loaded{std::move(opened.service), std::move(opened.model),
                                                 std::make_unique<const Fingerprint>(opened.file, parts), threads,
                                                 parallel, cache_type, for_teammates});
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

surefoot_status surefoot_engine_score(const surefoot_engine* engine, const char* body_json,
                                      surefoot_progress_callback progress, void* user, char** response_json) {
    return guarded(
        [&] {
            const auto service = service_of(engine);
            char*& response = required(response_json, "response_json");
            require_may_wait("scoring");
            const Json body = required_json(body_json, "body_json");
            Fields fields(body, "");
            const PullObserver report = observer_for(progress, user);
            const auto observer = [&](std::size_t done, std::size_t total) {
                report({"scoring", service->name(), done, total});
            };
            response = hand_out(dump_compact(score_response(*service, read_score_request(fields), observer)));
        },
        response_json);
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
