// Writes a few layers in the shape of a large mixture of experts, with random weights, for step_bench. Its routers
// spread tokens evenly, which is the costliest case for a draft.
#include <algorithm>
#include <cstdint>
#include <cstring>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/core.h>
#include <ggml-cpp.h>

namespace {

struct Shape {
    std::string_view name;
    std::string architecture;
    std::int64_t width, heads, cache_heads, head_width, experts, experts_used, expert_width;
    ggml_type attention_type, expert_type;
};

class Writer {
public:
    explicit Writer(gguf_context& file) : file_(file) {}

    // Rows repeat after a prime number of them, so that writing gigabytes takes seconds.
    void add(const std::string& name, ggml_type type, const std::vector<std::int64_t>& extents, float mean = 0,
             float deviation = 0.005F) {
        ggml_tensor* tensor = ggml_new_tensor(tensors_.get(), type, static_cast<int>(extents.size()), extents.data());
        const std::int64_t rows = std::min<std::int64_t>(ggml_nrows(tensor), 1009);
        std::vector<float> values(static_cast<std::size_t>(rows * extents[0]));
        std::normal_distribution<float> distribution(mean, deviation);
        for (float& value : values) value = distribution(random_);
        std::vector<char>& data = data_.emplace_back(ggml_nbytes(tensor));
        const std::size_t period = ggml_quantize_chunk(type, values.data(), data.data(), 0, rows, extents[0], nullptr);
        for (std::size_t at = period; at < data.size(); at += period)
            std::memcpy(&data[at], data.data(), std::min(period, data.size() - at));
        tensor->data = data.data();
        gguf_add_tensor(&file_, ggml_set_name(tensor, name.c_str()));
    }

private:
    gguf_context& file_;
    ggml_context_ptr tensors_{ggml_init({.mem_size = std::size_t{1} << 20, .no_alloc = true})};
    std::vector<std::vector<char>> data_;
    std::mt19937 random_{1};
};

void add_layer(Writer& writer, const Shape& shape, const std::string& prefix) {
    const bool oss = shape.architecture == "gpt-oss";
    const auto project = [&](const std::string& name, ggml_type type, std::vector<std::int64_t> extents) {
        writer.add(prefix + name + ".weight", type, extents);
        extents.erase(extents.begin());
        if (oss) writer.add(prefix + name + ".bias", GGML_TYPE_F32, extents);
    };
    const auto norm = [&](const std::string& name, std::int64_t width) {
        writer.add(prefix + name + ".weight", GGML_TYPE_F32, {width}, 1);
    };
    norm("attn_norm", shape.width);
    norm(oss ? "post_attention_norm" : "ffn_norm", shape.width);
    if (oss) {
        norm("attn_sinks", shape.heads);
    } else {
        norm("attn_q_norm", shape.head_width);
        norm("attn_k_norm", shape.head_width);
    }
    project("attn_q", shape.attention_type, {shape.width, shape.heads * shape.head_width});
    project("attn_k", shape.attention_type, {shape.width, shape.cache_heads * shape.head_width});
    project("attn_v", shape.attention_type, {shape.width, shape.cache_heads * shape.head_width});
    project("attn_output", shape.attention_type, {shape.heads * shape.head_width, shape.width});
    project("ffn_gate_inp", GGML_TYPE_F32, {shape.width, shape.experts});
    project("ffn_gate_exps", shape.expert_type, {shape.width, shape.expert_width, shape.experts});
    project("ffn_up_exps", shape.expert_type, {shape.width, shape.expert_width, shape.experts});
    project("ffn_down_exps", shape.expert_type, {shape.expert_width, shape.width, shape.experts});
}

bool write_model(const Shape& shape, std::int64_t layers, const gguf_context& donor, const char* path) {
    const std::int64_t tokens_key = gguf_find_key(&donor, "tokenizer.ggml.tokens");
    if (tokens_key < 0) return false;
    const gguf_context_ptr file(gguf_init_empty());
    gguf_set_kv(file.get(), &donor);
    gguf_set_val_str(file.get(), "general.architecture", shape.architecture.c_str());
    const auto set = [&](const char* key, std::int64_t value) {
        gguf_set_val_u32(file.get(), (shape.architecture + key).c_str(), static_cast<std::uint32_t>(value));
    };
    set(".context_length", 32768);
    set(".block_count", layers);
    set(".embedding_length", shape.width);
    set(".feed_forward_length", shape.expert_width);
    set(".expert_feed_forward_length", shape.expert_width);
    set(".expert_count", shape.experts);
    set(".expert_used_count", shape.experts_used);
    set(".attention.head_count", shape.heads);
    set(".attention.head_count_kv", shape.cache_heads);
    set(".attention.key_length", shape.head_width);
    set(".attention.value_length", shape.head_width);
    set(".attention.sliding_window", 128);  // only gpt-oss reads it
    gguf_set_val_f32(file.get(), (shape.architecture + ".attention.layer_norm_rms_epsilon").c_str(), 1e-5F);

    Writer writer(*file);
    const auto tokens = static_cast<std::int64_t>(gguf_get_arr_n(&donor, tokens_key));
    writer.add("token_embd.weight", shape.attention_type, {shape.width, tokens}, 0, 1);
    writer.add("output.weight", shape.attention_type, {shape.width, tokens});
    writer.add("output_norm.weight", GGML_TYPE_F32, {shape.width}, 1);
    for (std::int64_t layer = 0; layer < layers; ++layer) add_layer(writer, shape, fmt::format("blk.{}.", layer));
    return gguf_write_to_file(file.get(), path, false);
}

}  // namespace

int main(int argc, char** argv) {
    const std::vector<Shape> shapes{
        {"qwen3-30b-a3b", "qwen3moe", 2048, 32, 4, 128, 128, 8, 768, GGML_TYPE_Q4_0, GGML_TYPE_Q4_0},
        {"gpt-oss-20b", "gpt-oss", 2880, 64, 8, 64, 32, 4, 2880, GGML_TYPE_Q8_0, GGML_TYPE_MXFP4}};
    const auto shape = std::ranges::find(shapes, argc == 5 ? argv[1] : "", &Shape::name);
    const int layers = argc == 5 ? std::atoi(argv[2]) : 0;
    if (shape == shapes.end() || layers < 1 || layers > 48) {
        fmt::print(stderr, "usage: random_experts qwen3-30b-a3b|gpt-oss-20b LAYERS TOKENIZER.gguf OUTPUT.gguf\n");
        return 2;
    }
    const gguf_context_ptr donor(gguf_init_from_file(argv[3], {.no_alloc = true, .ctx = nullptr}));
    if (donor && write_model(*shape, layers, *donor, argv[4])) return 0;
    fmt::print(stderr, "random_experts: cannot take a tokenizer from {}, or cannot write {}\n", argv[3], argv[4]);
    return 2;
}
