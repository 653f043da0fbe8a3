#include "hub/checkpoint.h"

#include <ggml.h>

#include <fstream>
#include <random>

#include <fmt/core.h>

#include "base/utf8.h"

namespace surefoot::testing {
namespace {

template <class T>
void append_bytes(std::string& out, T value) {
    out.append(reinterpret_cast<const char*>(&value), sizeof value);
}

Json byte_level_tokenizer() {
    Json tokenizer = Json::parse(R"({
        "added_tokens": [{"id": 257, "content": "<|end|>", "special": true},
                         {"id": 258, "content": "<|begin|>", "special": true},
                         {"id": 259, "content": "<think>", "special": false}],
        "pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": false},
        "model": {"type": "BPE", "vocab": {"he": 256}, "merges": [["h", "e"]]}})");
    char32_t substitute = 0x100;
    for (char32_t byte = 0; byte < 256; ++byte) {
        const bool printable = (byte > 0x20 && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
        std::string text;
        append_utf8(text, printable ? byte : substitute++);
        tokenizer["model"]["vocab"][text] = static_cast<int>(byte);
    }
    return tokenizer;
}

}  // namespace

Checkpoint::Checkpoint(const std::string& architecture, std::int64_t width, int layers)
    : config({{"model_type", architecture}, {"vocab_size", vocabulary}}),
      tokenizer(byte_level_tokenizer()),
      tokenizer_config({{"eos_token", "<|end|>"}, {"chat_template", "{{ messages[0].content }}"}}) {
    if (architecture == "bert") {
        make_bert(width, layers);
        return;
    }
    if (architecture == "gpt2") {
        config.update({{"n_layer", layers}, {"n_embd", width}, {"n_head", 2}, {"n_positions", 256}});
        const auto add_biased = [&](const std::string& name, const std::vector<std::int64_t>& shape) {
            add(name + ".weight", shape);
            add(name + ".bias", {shape.back()});
        };
        add("wte.weight", {vocabulary, width});
        add("wpe.weight", {256, width});
        add_biased("ln_f", {width});
        for (int layer = 0; layer < layers; ++layer) {
            const std::string at = fmt::format("h.{}.", layer);
            add(at + "attn.bias", {1, 1, 4, 4});
            for (const char* name : {"ln_1", "ln_2"}) add_biased(at + name, {width});
            add_biased(at + "attn.c_attn", {width, 3 * width});
            add_biased(at + "attn.c_proj", {width, width});
            add_biased(at + "mlp.c_fc", {width, 4 * width});
            add_biased(at + "mlp.c_proj", {4 * width, width});
        }
        return;
    }
    config.update({{"num_hidden_layers", layers},
                   {"hidden_size", width},
                   {"intermediate_size", width},
                   {"num_attention_heads", 4},
                   {"num_key_value_heads", 2},
                   {"head_dim", width / 4},
                   {"tie_word_embeddings", false}});
    const bool experts = architecture.starts_with("granitemoe");
    if (experts) config.update({{"num_local_experts", 4}, {"num_experts_per_tok", 2}});
    if (architecture.starts_with("granite")) config["attention_multiplier"] = 0.25;
    if (architecture == "granitemoehybrid") {
        config.update({{"shared_intermediate_size", width / 2}, {"mamba_n_heads", 8}, {"mamba_d_state", 16}});
    }
    add("model.embed_tokens.weight", {vocabulary, width});
    add("lm_head.weight", {vocabulary, width});
    add("model.norm.weight", {width});
    for (int layer = 0; layer < layers; ++layer) {
        const auto put = [&](const std::string& name, const std::vector<std::int64_t>& shape) {
            add(fmt::format("model.layers.{}.{}", layer, name), shape);
        };
        for (const char* name : {"input_layernorm.weight", "post_attention_layernorm.weight"}) put(name, {width});
        if (experts) {
            put("block_sparse_moe.router.layer.weight", {4, width});
            put("block_sparse_moe.input_linear.weight", {4, 2 * width, width});
            put("block_sparse_moe.output_linear.weight", {4, width, width});
        } else {
            for (const std::string name : {"mlp.gate", "mlp.up", "mlp.down"})
                put(name + "_proj.weight", {width, width});
        }
        if (architecture == "granitemoehybrid") {
            put("shared_mlp.input_linear.weight", {width, width});
            put("shared_mlp.output_linear.weight", {width, width / 2});
            config["layer_types"].push_back(layer % 2 == 0 ? "mamba" : "attention");
            if (layer % 2 == 0) {
                add_mamba(fmt::format("model.layers.{}.mamba.", layer), width);
                continue;
            }
        }
        put("self_attn.o_proj.weight", {width, width});
        for (const std::string name : {"self_attn.q", "self_attn.k", "self_attn.v"}) {
            const std::int64_t rows = name.ends_with('q') ? width : width / 2;
            put(name + "_proj.weight", {rows, width});
            if (architecture != "qwen3") put(name + "_proj.bias", {rows});
            if (architecture == "qwen3" && !name.ends_with('v')) put(name + "_norm.weight", {width / 4});
        }
    }
}

void Checkpoint::make_bert(std::int64_t width, int layers) {
    config.update({{"num_hidden_layers", layers},
                   {"hidden_size", width},
                   {"intermediate_size", width},
                   {"num_attention_heads", 4},
                   {"max_position_embeddings", 64}});
    tokenizer_config = Json::object();
    tokenizer = Json::parse(R"({
        "normalizer": {"type": "BertNormalizer"}, "pre_tokenizer": {"type": "BertPreTokenizer"},
        "model": {"vocab": {"[PAD]": 0, "[UNK]": 1, "[CLS]": 2, "[SEP]": 3, "[MASK]": 4}}})");
    Json& pieces = tokenizer["model"]["vocab"];
    for (char letter = 'a'; letter <= 'z'; ++letter) {
        for (const std::string start : {"", "##"}) pieces.emplace(start + letter, pieces.size());
    }
    const auto add_biased = [&](const std::string& name, const std::vector<std::int64_t>& shape) {
        add(name + ".weight", shape);
        add(name + ".bias", {width});
    };
    add("embeddings.word_embeddings.weight", {vocabulary, width});
    add("embeddings.position_embeddings.weight", {64, width});
    add("embeddings.token_type_embeddings.weight", {2, width});
    add_biased("embeddings.LayerNorm", {width});
    add_biased("pooler.dense", {width, width});
    for (int layer = 0; layer < layers; ++layer) {
        const std::string at = fmt::format("encoder.layer.{}.", layer);
        for (const char* name : {"attention.self.query", "attention.self.key", "attention.self.value",
                                 "attention.output.dense", "intermediate.dense", "output.dense"}) {
            add_biased(at + name, {width, width});
        }
        for (const char* name : {"attention.output.LayerNorm", "output.LayerNorm"}) add_biased(at + name, {width});
    }
}

void Checkpoint::add_classifier() {
    config.update({{"architectures", {"BertForSequenceClassification"}}, {"id2label", {{"0", "LABEL_0"}}}});
    add("classifier.weight", {1, config["hidden_size"]});
    add("classifier.bias", {1});
}

void Checkpoint::add_mamba(const std::string& at, std::int64_t width) {
    const std::int64_t inner = 2 * width;
    const std::int64_t channels = inner + 32;
    add(at + "in_proj.weight", {inner + channels + 8, width});
    add(at + "conv1d.weight", {channels, 1, 4});
    add(at + "conv1d.bias", {channels});
    for (const char* name : {"dt_bias", "A_log", "D"}) add(at + name, {8});
    add(at + "norm.weight", {inner});
    add(at + "out_proj.weight", {width, inner});
}

void Checkpoint::add(const std::string& name, const std::vector<std::int64_t>& shape) {
    std::int64_t count = 1;
    for (const std::int64_t length : shape) count *= length;
    std::seed_seq seed(name.begin(), name.end());
    std::minstd_rand random(seed);
    const float mean = name.ends_with("norm.weight") || name.ends_with("Norm.weight") ? 1 : 0;
    Tensor& tensor = tensors[name] = {shape, std::vector<float>(static_cast<std::size_t>(count))};
    for (float& value : tensor.values) value = mean + static_cast<float>(random() % 65) / 128 - 0.25F;
}

std::map<std::string, std::string> Checkpoint::files() const {
    std::map<std::string, std::string> files = {{"config.json", config.dump()},
                                                {"tokenizer.json", tokenizer.dump()},
                                                {"tokenizer_config.json", tokenizer_config.dump()}};
    for (const auto& [name, value] : other_files) files[name] = value.dump();
    Json index;
    for (std::size_t shard = 0; shard < shards; ++shard) {
        const std::string file = shards == 1 ? "model.safetensors" : fmt::format("model-{}.safetensors", shard);
        Json header = {{"__metadata__", {{"format", "pt"}}}};
        std::string data;
        std::size_t position = 0;
        for (const auto& [name, tensor] : tensors) {
            if (position++ % shards != shard) continue;
            const std::size_t start = data.size();
            if (type == "F16") {
                for (const float value : tensor.values) append_bytes(data, ggml_fp32_to_fp16(value));
            } else if (type == "BF16") {
                for (const float value : tensor.values) append_bytes(data, ggml_fp32_to_bf16(value));
            } else {
                data.append(reinterpret_cast<const char*>(tensor.values.data()), sizeof(float) * tensor.values.size());
            }
            header[name] = {{"dtype", type}, {"shape", tensor.shape}, {"data_offsets", {start, data.size()}}};
            index["weight_map"][name] = file;
        }
        append_bytes<std::uint64_t>(files[file], header.dump().size());
        files[file] += header.dump() + data;
    }
    if (shards > 1) files["model.safetensors.index.json"] = index.dump();
    return files;
}

std::filesystem::path Checkpoint::save(const std::filesystem::path& folder) const {
    for (const auto& [name, bytes] : files()) {
        std::filesystem::create_directories((folder / name).parent_path());
        std::ofstream(folder / name, std::ios::binary) << bytes;
    }
    return folder;
}

}  // namespace surefoot::testing
