#include "model/embedding_model.h"

#include <llama-ext.h>
#include <llama-model.h>
#include <llama.h>

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <optional>
#include <utility>

#include <fmt/core.h>

#include "base/error.h"
#include "base/log.h"
#include "kernels/dispatcher.h"
#include "kernels/weight_buffer.h"
#include "model/backend.h"
#include "model/cleared_buffers.h"
#include "model/cores.h"
#include "model/llama_vocabulary.h"
#include "model/openmp.h"
#include "model/token_types.h"
#include "model/weights.h"

namespace surefoot {
namespace {

constexpr std::size_t default_input_tokens = 8192;
constexpr std::size_t pass_tokens = 512;
constexpr std::size_t pass_inputs = 64;

// The mean is taken here, since llama.cpp's rounds differently in each batch.
enum llama_pooling_type pooling_in_graph(std::string_view pooling) {
    if (pooling == "mean") return LLAMA_POOLING_TYPE_NONE;
    if (pooling == "cls") return LLAMA_POOLING_TYPE_CLS;
    return pooling == "last" ? LLAMA_POOLING_TYPE_LAST : LLAMA_POOLING_TYPE_RANK;
}

}  // namespace

// A batch, token by token.
class EmbeddingModel::Rows {
public:
    Rows(std::span<const EmbeddingInput* const> batch, std::vector<float> embeddings)
        : embeddings_(std::move(embeddings)) {
        for (std::size_t index = 0; index < batch.size(); ++index) {
            for (llama_pos position = 0; const Token token : batch[index]->tokens) {
                tokens_.push_back(token);
                positions_.push_back(position++);
                inputs_.push_back(static_cast<llama_seq_id>(index));
            }
        }
        for (llama_seq_id& input : inputs_) input_lists_.push_back(&input);
        ones_.resize(size(), 1);
        wanted_.resize(size(), 1);
    }

    std::size_t size() const { return tokens_.size(); }
    std::size_t input_of(std::size_t row) const { return static_cast<std::size_t>(inputs_[row]); }

    llama_batch view(std::size_t first, std::size_t count) {
        const bool as_tokens = embeddings_.empty();
        return {.n_tokens = static_cast<std::int32_t>(count),
                .token = as_tokens ? &tokens_[first] : nullptr,
                .embd = as_tokens ? nullptr : &embeddings_[first * (embeddings_.size() / size())],
                .pos = &positions_[first],
                .n_seq_id = ones_.data(),
                .seq_id = &input_lists_[first],
                .logits = wanted_.data()};
    }

private:
    std::vector<float> embeddings_;
    Tokens tokens_;
    std::vector<llama_pos> positions_;
    std::vector<llama_seq_id> inputs_;
    std::vector<llama_seq_id*> input_lists_;
    std::vector<std::int32_t> ones_;
    std::vector<std::int8_t> wanted_;
};

EmbeddingModel::EmbeddingModel(const std::filesystem::path& path, const EmbeddingOptions& options,
                               const LoadObserver& observer)
    : shape_{.kind = kind_of(path)},
      threads_(options.threads > 0 ? options.threads : usable_cores()),
      context_(nullptr, llama_free) {
    if (shape_.kind == ModelKind::Generation) {
        load_metadata(path);  // throws for a file that is no model at all
        throw load_error(ErrorCode::Unsupported, path, "it is " + wrong_kind(shape_.kind, ModelKind::Embedding));
    }
    Weights weights = load_weights(path, options.model.without_workers(), observer);
    model_ = std::move(weights.handle);
    instruction_set_ = weights.instruction_set;
    tokenizer_ = std::make_unique<const EmbeddingTokenizer>(model_, vocabulary_of(model_, path));
    read_shape(path, options.context > 0 ? options.context : default_input_tokens);

    std::optional<kernels::PackingScope> packing;  // our buffer type takes a weight that has no data only there
    if (options.model.weights) {
        require_team(threads_);
        if (shape_.kind == ModelKind::Reranking && model_->arch == LLM_ARCH_BERT && model_->cls == nullptr) {
            log(LogLevel::Warning, path.filename().string() +
                                       " lacks BERT's pooler, which llama.cpp's converter drops, so its scores are not "
                                       "the model's own; pull the original safetensors");
        }
    } else {
        packing.emplace();
    }
    create_context();
}

void EmbeddingModel::read_shape(const std::filesystem::path& path, std::size_t context) {
    const auto number = [&](const std::string& key) {
        return static_cast<std::size_t>(std::strtoul(read_metadata(*model_, key).c_str(), nullptr, 10));
    };
    const std::string& architecture = shape_.architecture = read_metadata(*model_, "general.architecture");
    const bool ranks = shape_.kind == ModelKind::Reranking;
    const std::size_t pooling = number(architecture + ".pooling_type");
    shape_.pooling = ranks                                ? "rank"
                     : pooling == LLAMA_POOLING_TYPE_CLS  ? "cls"
                     : pooling == LLAMA_POOLING_TYPE_LAST ? "last"
                                                          : "mean";
    shape_.normalized = !ranks && read_metadata(*model_, normalize_key) != "false";
    shape_.dimensions = ranks ? 1 : static_cast<std::size_t>(llama_model_n_embd_out(model_.get()));
    shape_.length = std::min(context, static_cast<std::size_t>(std::max(llama_model_n_ctx_train(model_.get()), 0)));
    if (const std::size_t most = number(max_length_key); most > 0) shape_.length = std::min(shape_.length, most);
    shape_.batch_tokens = pass_tokens;
    shape_.batch_inputs = pass_inputs;

    const bool causal = read_metadata(*model_, architecture + ".attention.causal") != "false";
    chunked_ = causal && shape_.pooling == "last";
    if (llama_model_has_encoder(model_.get()) || llama_model_is_recurrent(model_.get()) ||
        llama_model_is_hybrid(model_.get()) || llama_model_is_diffusion(model_.get())) {
        throw load_error(ErrorCode::Unsupported, path, "surefoot cannot embed with the architecture " + architecture);
    }
    if (ranks && (llama_model_n_cls_out(model_.get()) != 1 || tokenizer_->framed({}).tokens.empty())) {
        throw load_error(ErrorCode::Unsupported, path,
                         "surefoot reranks only with a cross-encoder that gives one score, such as "
                         "cross-encoder/ms-marco-MiniLM-L6-v2");
    }
    if (shape_.length < tokenizer_->framed({}, {}).tokens.size() + 2) {
        throw Error(
            ErrorCode::InvalidInput,
            fmt::format("inputs of {} tokens have no room for text; raise ", shape_.length) + mention("context"));
    }
}

void EmbeddingModel::create_context() {
    llama_context_params params = llama_context_default_params();
    params.n_ctx = static_cast<std::uint32_t>(std::max(shape_.length, pass_tokens));
    params.n_batch = params.n_ubatch = chunked_ ? static_cast<std::uint32_t>(pass_tokens) : params.n_ctx;
    params.n_seq_max = pass_inputs;
    params.n_threads = params.n_threads_batch = threads_;
    params.embeddings = true;
    params.pooling_type = pooling_in_graph(shape_.pooling);
    params.kv_unified = true;
    params.no_perf = true;
    if (instruction_set_ != nullptr) dispatcher_ = std::make_shared<kernels::Dispatcher>(*instruction_set_, params);
    take_backend_errors();
    context_.reset(llama_init_from_model(model_.get(), params));
    if (!context_) {
        throw Error(ErrorCode::TooLarge, fmt::format("cannot make room for inputs of {} tokens ({}); lower ",
                                                     shape_.length, take_backend_errors()) +
                                             mention("context"));
    }
    if (dispatcher_) dispatcher_->follow(*context_);
    if (dispatcher_ && llama_get_memory(context_.get()) != nullptr) dispatcher_->attach(*context_, params.n_ubatch);
}

Footprint EmbeddingModel::footprint() const {
    Footprint footprint = memory_footprint(*context_);
    // A row is copied out for each token. Only a model that has a cache also computes logits.
    const std::size_t logits = llama_get_memory(context_.get()) != nullptr ? tokenizer_->vocabulary().size() : 0;
    footprint.tables += sizeof(float) * llama_n_ubatch(context_.get()) * (shape_.dimensions + logits);
    return footprint;
}

void EmbeddingModel::check(std::span<const EmbeddingInput* const> batch) const {
    std::size_t tokens = 0;
    bool sound = !batch.empty() && batch.size() <= shape_.batch_inputs;
    for (const EmbeddingInput* input : batch) {
        tokens += input->tokens.size();
        sound = sound && !input->tokens.empty() && input->tokens.size() <= shape_.length &&
                std::ranges::all_of(input->tokens, std::bind_front(&Vocabulary::contains, &tokenizer_->vocabulary()));
    }
    if (!sound || (batch.size() > 1 && tokens > shape_.batch_tokens))
        throw Error(ErrorCode::Internal, fmt::format("a batch of {} inputs and {} tokens", batch.size(), tokens));
}

void EmbeddingModel::pass(Rows& rows, std::size_t first, std::size_t count) {
    const llama_batch view = rows.view(first, count);
    if (dispatcher_ && llama_get_memory(context_.get()) == nullptr) dispatcher_->set_batch({view.pos, count});
    const int threads = claim_threads(threads_, dispatcher_ != nullptr);
    llama_set_n_threads(context_.get(), threads, threads);
    const LeaveOutputsUntouched untouched;
    take_backend_errors();
    if (llama_decode(context_.get(), view) != 0)
        throw Error(ErrorCode::Internal, fmt::format("the model failed: {}", take_backend_errors()));
    llama_synchronize(context_.get());
}

std::vector<float> EmbeddingModel::run(std::span<const EmbeddingInput* const> batch) {
    check(batch);
    Rows rows(batch, typed_embeddings(*model_, instruction_set_, batch));
    if (llama_memory_t cache = llama_get_memory(context_.get())) llama_memory_clear(cache, false);
    const std::size_t step = chunked_ ? pass_tokens : rows.size();
    for (std::size_t first = 0; first < rows.size(); first += step)
        pass(rows, first, std::min(step, rows.size() - first));

    std::vector<float> vectors(batch.size() * shape_.dimensions);
    const auto add = [&](std::size_t input, const float* values, std::size_t divisor) {
        if (values == nullptr) throw Error(ErrorCode::Internal, "the model gave no vector: " + take_backend_errors());
        const float weight = 1 / static_cast<float>(divisor);
        float* sums = &vectors[input * shape_.dimensions];
        for (std::size_t i = 0; i < shape_.dimensions; ++i) sums[i] += values[i] * weight;
    };
    if (shape_.pooling == "mean") {
        for (std::size_t row = 0; row < rows.size(); ++row) {
            const std::size_t input = rows.input_of(row);
            add(input, llama_get_embeddings_ith(context_.get(), static_cast<std::int32_t>(row)),
                batch[input]->tokens.size());
        }
    } else {
        for (std::size_t input = 0; input < batch.size(); ++input)
            add(input, llama_get_embeddings_seq(context_.get(), static_cast<llama_seq_id>(input)), 1);
    }
    return vectors;
}

}  // namespace surefoot
