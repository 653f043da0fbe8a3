#include "support/tiny_model.h"

#include <ggml-cpp.h>
#include <llama.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>
#include <stdexcept>
#include <string_view>

#include <fmt/core.h>

#include "base/utf8.h"

namespace surefoot::testing {
namespace {

// Every prefix of a word is a token too, so that merges can reach it.
constexpr std::array words = {
    "the",   " the",   " and",      " of",    " to",      " is",    " in",    " a",    " it",    "ing",    "er",
    "Hello", " world", " cat",      " dog",   "name",     " name",  "age",    "city",  "Paris",  " Paris", "arguments",
    "user",  "system", "assistant", "answer", "value",    "true",   " true",  "false", " false", "null",   " null",
    "yes",   "no",     "{\"",       "\":",    "\",",      "\"}",    " \"",    " {\"",  " [",     "],",     "}}",
    "\n\n",  "    ",   "00",        "12",     " weather", " quick", " brown", " fox",  " with",  " that"};

constexpr std::uint32_t conv_kernel = 4;
constexpr std::uint32_t state_size = 16;
constexpr std::uint32_t time_step_rank = 32;

// Byte-level BPE spells each byte as a printable character.
std::string bpe_spelling(std::string_view bytes) {
    std::string out;
    for (const char c : bytes) {
        const auto byte = static_cast<unsigned char>(c);
        char32_t code = byte;
        if (byte <= 0x20) code = 0x100 + byte;
        if (byte >= 0x7F && byte <= 0xA0) code = 0x121 + (byte - 0x7F);
        if (byte == 0xAD) code = 0x143;
        append_utf8(out, code);
    }
    return out;
}

std::string sentencepiece_spelling(std::string_view bytes) {
    std::string out;
    for (const char c : bytes) out += c == ' ' ? std::string("▁") : std::string(1, c);
    return out;
}

void set_strings(gguf_context* file, const char* key, const std::vector<std::string>& strings) {
    std::vector<const char*> pointers;
    pointers.reserve(strings.size());
    for (const std::string& text : strings) pointers.push_back(text.c_str());
    gguf_set_arr_str(file, key, pointers.data(), pointers.size());
}

// Returns the number of tokens.
std::int64_t add_vocabulary(gguf_context* file, const TinyModel& model) {
    const bool bpe = model.tokenizer == TinyTokenizer::Bpe;
    const auto spell = bpe ? bpe_spelling : sentencepiece_spelling;
    std::vector<std::string> tokens;
    std::vector<std::int32_t> types;
    std::vector<std::string> merges;
    std::set<std::string> seen;
    const auto add = [&](const std::string& text, llama_token_type type) {
        if (!seen.insert(text).second) return false;
        tokens.push_back(text);
        types.push_back(type);
        return true;
    };

    for (const char* text : {"<unk>", "<s>", "</s>", "<|im_start|>", "<|im_end|>"}) add(text, LLAMA_TOKEN_TYPE_CONTROL);
    for (int byte = 0; byte < 256; ++byte) {
        if (bpe) add(spell(std::string(1, static_cast<char>(byte))), LLAMA_TOKEN_TYPE_NORMAL);
        if (!bpe) add(fmt::format("<0x{:02X}>", byte), LLAMA_TOKEN_TYPE_BYTE);
    }
    for (char c = ' '; c <= '~'; ++c) add(spell(std::string(1, c)), LLAMA_TOKEN_TYPE_NORMAL);
    for (const std::string_view word : words) {
        for (std::size_t n = 2; n <= word.size(); ++n) {
            if (add(spell(word.substr(0, n)), LLAMA_TOKEN_TYPE_NORMAL)) {
                merges.push_back(spell(word.substr(0, n - 1)) + " " + spell(word.substr(n - 1, 1)));
            }
        }
    }
    for (const std::string& text : model.extra_controls) add(text, LLAMA_TOKEN_TYPE_CONTROL);
    for (const std::string& text : model.extra_tokens) add(text, LLAMA_TOKEN_TYPE_USER_DEFINED);
    for (std::uint32_t i = 0; i < model.padding_tokens; ++i) {
        add(fmt::format("[PAD{}]", tokens.size()), LLAMA_TOKEN_TYPE_UNUSED);
    }
    if (model.respelled) {
        const auto id = static_cast<std::size_t>(*model.respelled);
        tokens.at(id) = "respelled";
        if (types[id] == LLAMA_TOKEN_TYPE_BYTE) types[id] = LLAMA_TOKEN_TYPE_NORMAL;
    }

    gguf_set_val_str(file, "tokenizer.ggml.model", bpe ? "gpt2" : "llama");
    set_strings(file, "tokenizer.ggml.tokens", tokens);
    gguf_set_arr_data(file, "tokenizer.ggml.token_type", GGUF_TYPE_INT32, types.data(), types.size());
    if (bpe) {
        gguf_set_val_str(file, "tokenizer.ggml.pre", "qwen2");
        set_strings(file, "tokenizer.ggml.merges", merges);
    } else {
        std::vector<float> scores(tokens.size());
        for (std::size_t i = 0; i < scores.size(); ++i) scores[i] = -static_cast<float>(i);
        gguf_set_arr_data(file, "tokenizer.ggml.scores", GGUF_TYPE_FLOAT32, scores.data(), scores.size());
    }
    gguf_set_val_u32(file, "tokenizer.ggml.bos_token_id", static_cast<std::uint32_t>(model.bos));
    gguf_set_val_u32(file, "tokenizer.ggml.eos_token_id", static_cast<std::uint32_t>(model.eos));
    gguf_set_val_bool(file, "tokenizer.ggml.add_bos_token", model.add_bos);
    gguf_set_val_bool(file, "tokenizer.ggml.add_eos_token", model.add_eos);
    if (!model.chat_template.empty()) gguf_set_val_str(file, "tokenizer.chat_template", model.chat_template.c_str());
    return static_cast<std::int64_t>(tokens.size());
}

std::uint32_t feed_forward(const TinyModel& model) {
    return model.feed_forward != 0 ? model.feed_forward : 2 * model.width;
}

bool is_recurrent(const TinyModel& model, std::uint32_t layer) {
    return model.architecture == TinyArchitecture::Mamba ||
           (model.architecture == TinyArchitecture::Hybrid && layer % 2 == 0);
}

void add_hyperparameters(gguf_context* file, const TinyModel& model) {
    constexpr std::array names = {"llama", "gemma3", "mamba", "jamba"};
    const std::string name = names.at(static_cast<std::size_t>(model.architecture));
    const auto set = [&](const char* key, std::uint32_t value) { gguf_set_val_u32(file, (name + key).c_str(), value); };
    const bool mamba = model.architecture == TinyArchitecture::Mamba;

    gguf_set_val_str(file, "general.architecture", name.c_str());
    gguf_set_val_str(file, "general.name", (model.name.empty() ? "tiny-" + name : model.name).c_str());
    set(".context_length", model.context);
    set(".embedding_length", model.width);
    set(".block_count", model.layers);
    set(".feed_forward_length", mamba ? 0 : feed_forward(model));
    set(".attention.head_count", mamba ? 0 : model.heads);
    gguf_set_val_f32(file, (name + ".attention.layer_norm_rms_epsilon").c_str(), 1e-5F);
    if (model.architecture == TinyArchitecture::Hybrid) {
        std::vector<std::uint32_t> kv_heads(model.layers);
        for (std::uint32_t i = 0; i < model.layers; ++i) kv_heads[i] = is_recurrent(model, i) ? 0 : model.kv_heads;
        gguf_set_arr_data(file, "jamba.attention.head_count_kv", GGUF_TYPE_UINT32, kv_heads.data(), kv_heads.size());
    } else if (!mamba) {
        set(".attention.head_count_kv", model.kv_heads);
    }
    if (model.architecture == TinyArchitecture::SlidingWindow) {
        set(".attention.sliding_window", model.window);
        set(".attention.sliding_window_pattern", 2);
    }
    if (is_recurrent(model, 0)) {
        set(".ssm.conv_kernel", conv_kernel);
        set(".ssm.inner_size", 2 * model.width);
        set(".ssm.state_size", state_size);
        set(".ssm.time_step_rank", time_step_rank);
    }
}

// Adds random tensors to a file and owns their bytes until it is written.
class Weights {
public:
    Weights(gguf_context* file, const TinyModel& model)
        : file_(file),
          model_(model),
          descriptions_(ggml_init({ggml_tensor_overhead() * (32 * model.layers + 8), nullptr, true})),
          state_(model.seed) {}

    void add_all(std::int64_t vocabulary_size) {
        matrix("token_embd.weight", model_.width, vocabulary_size, model_.tied_output ? 1.0F : 4.0F);
        norm("output_norm.weight", model_.width);
        // A wide spread of logits keeps near ties rare.
        if (!model_.tied_output) matrix("output.weight", model_.width, vocabulary_size, 3.0F);
        for (std::uint32_t layer = 0; layer < model_.layers; ++layer) {
            prefix_ = fmt::format("blk.{}.", layer);
            norm("attn_norm.weight", model_.width);
            if (is_recurrent(model_, layer)) {
                add_mamba();
            } else {
                add_attention();
            }
            if (model_.architecture != TinyArchitecture::Mamba) add_feed_forward();
        }
    }

private:
    void add_attention() {
        const std::int64_t head = model_.width / model_.heads;
        matrix("attn_q.weight", model_.width, model_.width);
        matrix("attn_k.weight", model_.width, head * model_.kv_heads);
        matrix("attn_v.weight", model_.width, head * model_.kv_heads);
        matrix("attn_output.weight", model_.width, model_.width, 2.0F);
        if (model_.architecture == TinyArchitecture::SlidingWindow) {
            norm("attn_q_norm.weight", head);
            norm("attn_k_norm.weight", head);
            norm("post_attention_norm.weight", model_.width);
            norm("post_ffw_norm.weight", model_.width);
        }
    }

    void add_feed_forward() {
        norm("ffn_norm.weight", model_.width);
        matrix("ffn_gate.weight", model_.width, feed_forward(model_));
        matrix("ffn_up.weight", model_.width, feed_forward(model_));
        matrix("ffn_down.weight", feed_forward(model_), model_.width);
    }

    // The state decays slowly, so that a wrong one still shows in the logits many tokens later.
    void add_mamba() {
        const std::int64_t inner = 2 * std::int64_t{model_.width};
        matrix("ssm_in.weight", model_.width, 2 * inner);
        add("ssm_conv1d.weight", GGML_TYPE_F32, conv_kernel, inner, 0, 1);
        add("ssm_conv1d.bias", GGML_TYPE_F32, inner, 1, 0, 0.1F);
        add("ssm_x.weight", GGML_TYPE_F32, inner, time_step_rank + 2 * state_size, 0, 0.2F);
        add("ssm_dt.weight", GGML_TYPE_F32, time_step_rank, inner, 0, 0.1F);
        add("ssm_dt.bias", GGML_TYPE_F32, inner, 1, -2, 0.5F);
        add("ssm_a", GGML_TYPE_F32, state_size, inner, -0.5F, 0.4F);
        norm("ssm_d", inner);
        matrix("ssm_out.weight", inner, model_.width);
        if (model_.architecture == TinyArchitecture::Hybrid) {
            norm("ssm_dt_norm.weight", time_step_rank);
            norm("ssm_b_norm.weight", state_size);
            norm("ssm_c_norm.weight", state_size);
        }
    }

    void norm(const char* name, std::int64_t size) { add(name, GGML_TYPE_F32, size, 1, 1, 0.1F); }

    // With a gain of one, the product keeps its input's variance.
    void matrix(const char* name, std::int64_t columns, std::int64_t rows, float gain = 1) {
        constexpr std::array types = {GGML_TYPE_F32,  GGML_TYPE_F16,  GGML_TYPE_Q8_0, GGML_TYPE_Q4_0,
                                      GGML_TYPE_Q5_0, GGML_TYPE_Q4_K, GGML_TYPE_Q5_K, GGML_TYPE_Q6_K};
        add(name, types.at(static_cast<std::size_t>(model_.weights)), columns, rows, 0,
            gain * std::sqrt(3.0F / static_cast<float>(columns)));
    }

    void add(const char* name, ggml_type type, std::int64_t columns, std::int64_t rows, float mean, float spread) {
        if (columns % ggml_blck_size(type) != 0) {
            throw std::runtime_error(fmt::format("rows of {} values cannot be {}", columns, ggml_type_name(type)));
        }
        std::vector<float> values(static_cast<std::size_t>(columns * rows));
        for (float& value : values) value = mean + spread * uniform();
        ggml_tensor* tensor = ggml_new_tensor_2d(descriptions_.get(), type, columns, rows);
        ggml_set_name(tensor, (prefix_ + name).c_str());
        tensor->data = bytes_.emplace_back(ggml_nbytes(tensor)).data();
        ggml_quantize_chunk(type, values.data(), tensor->data, 0, rows, columns, nullptr);
        gguf_add_tensor(file_, tensor);
    }

    // In [-1, 1). The standard distributions differ between libraries.
    float uniform() {
        state_ = state_ * 6364136223846793005U + 1442695040888963407U;
        return static_cast<float>(state_ >> 40) / (1 << 23) - 1;
    }

    gguf_context* file_;
    const TinyModel& model_;
    ggml_context_ptr descriptions_;
    std::uint64_t state_;
    std::string prefix_;
    std::vector<std::vector<char>> bytes_;
};

}  // namespace

std::string write_tiny_model(const std::filesystem::path& path, const TinyModel& model) {
    const gguf_context_ptr file(gguf_init_empty());
    add_hyperparameters(file.get(), model);
    const std::int64_t vocabulary_size = add_vocabulary(file.get(), model);
    Weights weights(file.get(), model);
    if (!model.vocabulary_only) weights.add_all(vocabulary_size);
    if (!gguf_write_to_file(file.get(), path.c_str(), false)) throw std::runtime_error("cannot write " + path.string());
    return path;
}

}  // namespace surefoot::testing
