#include "protocol/embeddings.h"

#include <openssl/evp.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <iterator>
#include <numeric>
#include <utility>

#include <fmt/format.h>

#include "base/json.h"
#include "protocol/tokenize.h"

namespace surefoot {
namespace {

std::optional<std::size_t> positive_count(Fields& fields, std::string_view name) {
    return fields.integer(name, 1, INT32_MAX);
}

void require_within_limit(Fields& body, std::string_view name, const Json& list) {
    if (list.size() <= most_embedding_inputs) return;
    throw body.error(name, fmt::format("may have at most {} items", most_embedding_inputs), ErrorCode::TooLarge);
}

// `truncate` is Ollama's and Hugging Face's name, `truncation` Jina's and Voyage's, and the third vLLM's.
template <class Request>
void read_truncation(Fields& body, Request& request) {
    request.truncate = body.flag("truncate").value_or(body.flag("truncation").value_or(false));
    if (const auto most = body.integer("truncate_prompt_tokens", -1, INT32_MAX)) {
        if (*most == 0) throw body.error("truncate_prompt_tokens", "must be positive, or -1 for the model's limit");
        request.truncate = true;
        if (*most > 0) request.max_tokens = *most;
    }
}

// They would change the result, so they are not passed over as other unknown fields are.
void refuse_by_name(Fields& body, std::initializer_list<std::string_view> names) {
    for (const std::string_view name : names) {
        if (body.find(name) != nullptr)
            throw body.error(name, "is not supported here; leave it out", ErrorCode::Unsupported);
    }
}

void read_inputs(Fields& body, EmbeddingRequest& request) {
    const Json* input = body.find("input");
    if (input == nullptr) throw body.error("input", "is required");
    if (input->is_string()) {
        request.inputs.emplace_back(input->get<std::string>());
    } else if (!input->is_array() || input->empty()) {
        throw body.error("input", "must be a string, an array of tokens, or an array of at least one of those");
    } else if (input->front().is_number()) {
        request.inputs.emplace_back(read_tokens(*input, "input"));
    } else {
        require_within_limit(body, "input", *input);
        for (const Json& item : *input) {
            const std::string path = fmt::format("input[{}]", request.inputs.size());
            if (item.is_string()) {
                request.inputs.emplace_back(item.get<std::string>());
            } else if (item.is_array()) {
                request.inputs.emplace_back(read_tokens(item, path));
            } else {
                throw Error::at(path, "must be a string or an array of tokens");
            }
        }
    }
}

// Each has the fewest digits that give the same float again.
void append_numbers(std::string& text, std::span<const float> vector) {
    fmt::format_to(std::back_inserter(text), "[{}]", fmt::join(vector, ","));
}

void append_base64(std::string& text, std::span<const float> vector) {
    std::string encoded((vector.size_bytes() + 2) / 3 * 4, '\0');
    EVP_EncodeBlock(reinterpret_cast<unsigned char*>(encoded.data()),
                    reinterpret_cast<const unsigned char*>(vector.data()), static_cast<int>(vector.size_bytes()));
    text += '"' + encoded + '"';
}

// `object` with a last member whose value is an array of `count` items.
std::string with_array(const Json& object, std::string_view name, std::size_t count,
                       const std::function<void(std::string& text, std::size_t index)>& append_item) {
    std::string text = dump_compact(object);
    text.back() = ',';
    text += fmt::format("\"{}\":[", name);
    for (std::size_t index = 0; index < count; ++index) {
        if (index > 0) text += ',';
        append_item(text, index);
    }
    return text += "]}";
}

Json usage_of(const Vectors& vectors) { return {{"prompt_tokens", vectors.tokens}, {"total_tokens", vectors.tokens}}; }

std::vector<std::string> read_documents(Fields& body) {
    const Json* list = body.find("documents");
    if (list == nullptr || !list->is_array()) throw body.error("documents", "must be an array of strings");
    require_within_limit(body, "documents", *list);
    std::vector<std::string> documents;
    for (const Json& item : *list) {
        const Json& text = item.contains("text") ? item["text"] : item;
        if (!text.is_string())
            throw Error::at(fmt::format("documents[{}]", documents.size()), "must be a string, or an object with text");
        documents.push_back(text);
    }
    return documents;
}

// Ollama's options are for sampling and for loading, and its clients send them to every route.
void read_ollama_fields(Fields& body, EmbeddingRequest& request) {
    body.ignore({"model", "keep_alive"});
    if (std::optional<Fields> options = body.object("options"))
        request.max_tokens = positive_count(*options, "num_ctx");
    body.refuse_others();
}

}  // namespace

WireVectors read_openai_embeddings(const Embedder& embedder, Fields& body) {
    EmbeddingRequest request{.dimensions = positive_count(body, "dimensions"), .normalize = body.flag("normalize")};
    read_inputs(body, request);
    read_truncation(body, request);
    const std::string format = body.text("encoding_format").value_or("float");
    if (format != "float" && format != "base64") throw body.error("encoding_format", R"(must be "float" or "base64")");
    refuse_by_name(body, {"output_dimension", "output_dtype", "embedding_type", "embd_normalize", "late_chunking"});
    body.ignore({"model", "user"});
    body.refuse_others();
    const auto append_vector = format == "base64" ? append_base64 : append_numbers;
    return {embedder.prepare(request), [append_vector, name = embedder.name()](const Vectors& vectors) {
                return with_array({{"object", "list"}, {"model", name}, {"usage", usage_of(vectors)}}, "data",
                                  vectors.size(), [&](std::string& text, std::size_t index) {
                                      text += fmt::format(R"({{"object":"embedding","index":{},"embedding":)", index);
                                      append_vector(text, vectors[index]);
                                      text += '}';
                                  });
            }};
}

WireVectors read_rerank(const Embedder& embedder, Fields& body) {
    RerankRequest request{.query = body.required_text("query"), .documents = read_documents(body)};
    read_truncation(body, request);
    request.max_document_tokens = positive_count(body, "max_tokens_per_doc");
    request.truncate = request.truncate || request.max_document_tokens;
    // To vLLM's clients, zero means all.
    const auto top_n = static_cast<std::size_t>(body.integer("top_n", 0, INT32_MAX).value_or(0));
    const bool with_documents = body.flag("return_documents").value_or(false);
    const bool raw = body.flag("raw_scores").value_or(false);
    refuse_by_name(body, {"rank_fields", "max_chunks_per_doc", "top_k"});
    body.ignore({"model", "user"});
    body.refuse_others();

    Embedder::Work work = embedder.prepare(request);
    if (!with_documents) request.documents.clear();
    return {
        std::move(work),
        [top_n, raw, name = embedder.name(), documents = std::move(request.documents)](const Vectors& logits) {
            std::vector<std::size_t> order(logits.size());
            std::iota(order.begin(), order.end(), 0);
            std::ranges::stable_sort(order, std::greater(), [&](std::size_t index) { return logits.values[index]; });
            if (top_n > 0 && top_n < order.size()) order.resize(top_n);
            Json results = Json::array();
            for (const std::size_t index : order) {
                const double logit = logits.values[index];
                results.push_back({{"index", index}, {"relevance_score", raw ? logit : 1 / (1 + std::exp(-logit))}});
                if (!documents.empty()) results.back()["document"] = {{"text", documents[index]}};
            }
            return dump_compact(
                {{"object", "list"}, {"model", name}, {"usage", usage_of(logits)}, {"results", results}});
        }};
}

WireVectors read_ollama_embed(const Embedder& embedder, Fields& body) {
    const auto started = std::chrono::steady_clock::now();
    EmbeddingRequest request{.truncate = body.flag("truncate").value_or(true),
                             .dimensions = positive_count(body, "dimensions"),
                             .normalize = true};
    // Without an input, a client only asks for the model to be loaded.
    if (const Json* input = body.find("input"); input != nullptr && *input != "") {
        for (std::string& text : body.texts("input", most_embedding_inputs))
            request.inputs.emplace_back(std::move(text));
    }
    read_ollama_fields(body, request);
    return {embedder.prepare(request), [started, name = embedder.name()](const Vectors& vectors) {
                const std::chrono::nanoseconds spent = std::chrono::steady_clock::now() - started;
                return with_array(
                    {{"model", name}, {"total_duration", spent.count()}, {"prompt_eval_count", vectors.tokens}},
                    "embeddings", vectors.size(),
                    [&](std::string& text, std::size_t index) { append_numbers(text, vectors[index]); });
            }};
}

WireVectors read_ollama_embeddings(const Embedder& embedder, Fields& body) {
    EmbeddingRequest request{.field = "prompt", .truncate = body.flag("truncate").value_or(false), .normalize = false};
    if (const std::string prompt = body.text("prompt").value_or(""); !prompt.empty())
        request.inputs.emplace_back(prompt);
    read_ollama_fields(body, request);
    return {embedder.prepare(request), [](const Vectors& vectors) {
                std::string text = R"({"embedding":)";
                append_numbers(text, vectors.values);
                return text + '}';
            }};
}

}  // namespace surefoot
