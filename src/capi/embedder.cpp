// surefoot_embedder: an Embedder whose calls wait for their vectors.
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include "base/json.h"
#include "capi/handle.h"
#include "capi/load_options.h"
#include "service/embedder.h"

using namespace surefoot;
using namespace surefoot::capi;

struct surefoot_embedder final : Handle {
    explicit surefoot_embedder(std::shared_ptr<Embedder> given) : embedder(std::move(given)) {}
    std::shared_ptr<Embedder> embedder;
};

namespace {

void refuse_generation_options(const surefoot_engine_options& given) {
    constexpr std::uint32_t engine_flags =
        SUREFOOT_ENGINE_NO_SPECULATION | SUREFOOT_ENGINE_DRAFT_ANYWAY | SUREFOOT_ENGINE_CACHE_Q8_0;
    for (const auto& [name, set] : {std::pair("draft", given.draft != nullptr),
                                    {"chat_template", given.chat_template != nullptr},
                                    {"mmproj", given.mmproj != nullptr},
                                    {"adapters", given.adapters != nullptr},
                                    {"parallel", given.parallel != 0},
                                    {"spare_slots", given.spare_slots != 0},
                                    {"flags", (given.flags & engine_flags) != 0}}) {
        if (set) throw Error(ErrorCode::Unsupported, fmt::format("{} asks for what only an engine does", name), name);
    }
}

// What both functions do around their request.
class EmbedderCall {
public:
    EmbedderCall(const surefoot_embedder* handle, const surefoot_embed_options* given)
        : embedder_(required(handle, "embedder").embedder), options_(read_struct(given, "options")) {
        require_may_wait("embedding or reranking");
        require_flags(options_.flags, SUREFOOT_EMBED_TRUNCATE | SUREFOOT_EMBED_NORMALIZE);
    }

    bool has(std::uint32_t flag) const { return (options_.flags & flag) != 0; }
    std::size_t dimensions() const { return options_.dimensions; }

    template <class Texts>
    static void read(const char* const* given, std::size_t count, const char* name, Texts& texts) {
        if (count > 0) required(given, name);
        for (std::size_t i = 0; i < count; ++i)
            texts.emplace_back(std::string(required_text(given[i], fmt::format("{}[{}]", name, i))));
    }

    template <class Request>
    float* run(const Request& request) const {
        Embedder::Work work = embedder_->prepare(request);
        const PullObserver report = observer_for(options_.progress, options_.progress_user);
        const std::size_t total = work.inputs.size();
        const auto observer = [&](std::size_t done) { report({"running", embedder_->name(), done, total}); };
        const std::vector<float> values = embedder_->run(std::move(work), observer).values;
        const std::string_view bytes(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float));
        return reinterpret_cast<float*>(hand_out(bytes));
    }

private:
    std::shared_ptr<Embedder> embedder_;  // a callback may free the handle
    surefoot_embed_options options_;
};

}  // namespace

surefoot_status surefoot_embedder_load(const char* model, const surefoot_engine_options* options,
                                       surefoot_embedder** embedder) {
    return guarded(
        [&] {
            required(embedder, "embedder");
            require_may_wait("loading a model");
            const auto given = read_struct(options, "options");
            refuse_generation_options(given);
            *embedder = new surefoot_embedder(open_embedder(options_of(model, given)));
            guard_against_fork();
        },
        embedder);
}

void surefoot_embedder_free(surefoot_embedder* embedder) { Handle::release(embedder); }

surefoot_status surefoot_embedder_describe(const surefoot_embedder* embedder, char** json) {
    return guarded(
        [&] {
            const Embedder& self = *required(embedder, "embedder").embedder;
            required(json, "json") = hand_out(dump_compact({{"model", self.name()},
                                                            {"kind", name_of(self.shape().kind)},
                                                            {"dimensions", self.shape().dimensions},
                                                            {"context", self.shape().length}}));
        },
        json);
}

surefoot_status surefoot_embedder_embed(const surefoot_embedder* embedder, const char* const* texts, size_t count,
                                        const surefoot_embed_options* options, float** vectors, size_t* dimensions) {
    return guarded(
        [&] {
            const EmbedderCall call(embedder, options);
            required(vectors, "vectors");
            EmbeddingRequest request{.field = "texts", .truncate = call.has(SUREFOOT_EMBED_TRUNCATE)};
            if (call.has(SUREFOOT_EMBED_NORMALIZE)) request.normalize = true;
            const std::size_t width =
                call.dimensions() != 0 ? call.dimensions() : embedder->embedder->shape().dimensions;
            request.dimensions = width;
            EmbedderCall::read(texts, count, "texts", request.inputs);
            *vectors = call.run(request);
            if (dimensions != nullptr) *dimensions = width;
        },
        vectors, dimensions);
}

surefoot_status surefoot_embedder_rerank(const surefoot_embedder* embedder, const char* query,
                                         const char* const* documents, size_t count,
                                         const surefoot_embed_options* options, float** logits) {
    return guarded(
        [&] {
            const EmbedderCall call(embedder, options);
            required(logits, "logits");
            if (call.dimensions() != 0 || call.has(SUREFOOT_EMBED_NORMALIZE))
                throw Error(ErrorCode::Unsupported, "dimensions and SUREFOOT_EMBED_NORMALIZE do not go with reranking");
            RerankRequest request{.query = std::string(required_text(query, "query")),
                                  .truncate = call.has(SUREFOOT_EMBED_TRUNCATE)};
            EmbedderCall::read(documents, count, "documents", request.documents);
            *logits = call.run(request);
        },
        logits);
}
