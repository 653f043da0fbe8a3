// The routes for vectors, scores and tokens.
#include <functional>
#include <optional>
#include <utility>

#include "protocol/embeddings.h"
#include "protocol/tokenize.h"
#include "server/call.h"
#include "server/routes.h"

namespace surefoot::server {
namespace {

using VectorReader = WireVectors (*)(const Embedder&, Fields&);

void send_vectors(ModelKind kind, VectorReader read, Call& call) {
    Embedder& embedder = call.embedder(call.model_name(), kind);
    WireVectors wire;
    call.prepare([&] {
        Fields body(call.body(), "", call.unknown());
        wire = read(embedder, body);
    });
    const Vectors vectors =
        embedder.run(std::move(wire.work), [&call](std::size_t /*done*/) { call.require_client(); });
    HttpResponse response{.headers = {{"Content-Type", "application/json"}}};
    call.prepare([&] { response.body = wire.response(vectors); });
    call.respond(std::move(response));
}

void send_tokens(Call& call) {
    const LoadedModel& model = call.lease(call.model_name()).model();
    HttpResponse response;
    call.prepare([&] {
        response = json_response(model.service ? tokenize_response(*model.service, call.body(), call.unknown())
                                               : tokenize_response(*model.embedder, call.body(), call.unknown()));
    });
    call.respond(std::move(response));
}

void send_text_of_tokens(Call& call) {
    const LoadedModel& model = call.lease(call.model_name()).model();
    HttpResponse response;
    call.prepare([&] {
        Fields body(call.body(), "", call.unknown());
        response = json_response(detokenize_response(
            model.service ? *model.service->engine().vocabulary() : model.embedder->tokenizer().vocabulary(), body));
    });
    call.respond(std::move(response));
}

}  // namespace

std::vector<Route> embedding_routes() {
    const auto embed = [](VectorReader read) { return std::bind_front(send_vectors, ModelKind::Embedding, read); };
    const auto rerank = std::bind_front(send_vectors, ModelKind::Reranking, read_rerank);
    return {
        {"POST", "/v1/embeddings", openai_error, embed(read_openai_embeddings)},
        {"POST", "/v1/rerank", openai_error, rerank},
        {"POST", "/v2/rerank", openai_error, rerank},
        {"POST", "/rerank", openai_error, rerank},
        {"POST", "/api/embed", ollama_error, embed(read_ollama_embed)},
        {"POST", "/api/embeddings", ollama_error, embed(read_ollama_embeddings)},
        {"POST", "/tokenize", openai_error, send_tokens},
        {"POST", "/detokenize", openai_error, send_text_of_tokens},
    };
}

}  // namespace surefoot::server
