#include "hub/sentence_modules.h"

#include <gguf.h>
#include <llama.h>

#include <array>
#include <vector>

#include <fmt/core.h>

#include "base/error.h"
#include "base/json.h"
#include "base/text_file.h"
#include "hub/architecture.h"
#include "model/embedding_model.h"

namespace surefoot::hub {
namespace {

namespace fs = std::filesystem;

struct PoolingMode {
    const char* name;
    const char* flag;  // in files from before `pooling_mode`
    enum llama_pooling_type type;
};

constexpr std::array pooling_modes = {
    PoolingMode{"mean", "pooling_mode_mean_tokens", LLAMA_POOLING_TYPE_MEAN},
    PoolingMode{"cls", "pooling_mode_cls_token", LLAMA_POOLING_TYPE_CLS},
    PoolingMode{"lasttoken", "pooling_mode_lasttoken", LLAMA_POOLING_TYPE_LAST},
};

enum llama_pooling_type read_pooling(const fs::path& folder) {
    if (!fs::exists(folder / pooling_file))
        throw Error(ErrorCode::InvalidModel, fmt::format("the model lacks {}, which modules.json names", pooling_file));
    const JsonFile file(folder / pooling_file);
    std::vector<std::string> keys;
    for (const auto& [key, value] : file.root().items()) {
        if (key == "pooling_mode" ? !value.is_null() : key.starts_with("pooling_mode_") && value == true)
            keys.push_back(key);
    }
    if (keys.empty()) file.fail("pooling_mode", "is missing");
    for (const PoolingMode& mode : pooling_modes) {
        const Json& value = file[keys[0]];
        if (keys.size() == 1 && (keys[0] == mode.flag || value == mode.name || value == Json::array({mode.name})))
            return mode.type;
    }
    file.refuse(keys.back());
}

// The names of the modules after the transformer. Without the file, sentence-transformers takes the mean.
std::vector<std::string> read_modules(const fs::path& folder, ModelKind kind) {
    const fs::path path = folder / "modules.json";
    if (!fs::exists(path)) return {};
    const Json modules = parse_json(read_text_file(path), path.string());
    constexpr std::array runnable = {"Transformer", "Pooling", "Normalize"};
    std::vector<std::string> names;
    for (const Json& module : modules) {
        if (!member(module, "type").is_string())
            throw Error(ErrorCode::InvalidModel, "each module in modules.json must have a \"type\"");
        const std::string type = module["type"];
        const std::string name = type.substr(type.rfind('.') + 1);
        const std::size_t index = names.size();
        const Json& place = member(module, "path");
        const bool in_place = index == 0 ? place == "" : index > 1 || place == "1_Pooling";
        if (index >= (kind == ModelKind::Reranking ? 1 : runnable.size()) || name != runnable[index] || !in_place ||
            !type.starts_with("sentence_transformers.")) {
            throw Error(ErrorCode::Unsupported,
                        fmt::format("cannot import a model whose modules.json has {} in {}: surefoot runs a "
                                    "Transformer, then Pooling in 1_Pooling, then Normalize",
                                    type, dump_spaced(place)));
        }
        names.push_back(name);
    }
    return names;
}

bool lowers_case(const gguf_context* metadata) {
    const std::int64_t key = gguf_find_key(metadata, "tokenizer.ggml.normalizer.lowercase");
    return key >= 0 && gguf_get_val_bool(metadata, key);
}

}  // namespace

ModelKind checkpoint_kind(const fs::path& folder, const JsonFile& config) {
    if (!is_encoder(config)) return fs::exists(folder / pooling_file) ? ModelKind::Embedding : ModelKind::Generation;
    for (const Json& entry : config["architectures"]) {
        const std::string name = entry.is_string() ? entry.get<std::string>() : "";
        if (name.ends_with("ForSequenceClassification")) return ModelKind::Reranking;
        if (!name.ends_with("Model") && !name.ends_with("ForMaskedLM") && !name.ends_with("ForPreTraining"))
            config.refuse("architectures");
    }
    return ModelKind::Embedding;
}

void import_sentence_modules(const fs::path& folder, ModelKind kind, const std::string& architecture,
                             gguf_context* metadata) {
    const std::vector<std::string> modules = read_modules(folder, kind);
    const auto pooling = kind == ModelKind::Reranking ? LLAMA_POOLING_TYPE_RANK
                         : modules.size() > 1         ? read_pooling(folder)
                                                      : LLAMA_POOLING_TYPE_MEAN;
    gguf_set_val_u32(metadata, (architecture + ".pooling_type").c_str(), static_cast<std::uint32_t>(pooling));
    gguf_set_val_bool(metadata, normalize_key, modules.size() > 2);

    const JsonFile general(folder / "config_sentence_transformers.json");
    if (!general.section("prompts").text(general.text("default_prompt_name")).empty())
        general.refuse("default_prompt_name");
    const JsonFile transformer(folder / "sentence_bert_config.json");
    if (transformer.flag("do_lower_case", false) && !lowers_case(metadata)) transformer.refuse("do_lower_case");
    // With this one, a text is first put in a chat template.
    if (transformer.section("modality_config").has("message")) transformer.refuse("modality_config");
    if (!transformer["processing_kwargs"].empty()) transformer.refuse("processing_kwargs");

    // A tokenizer without a limit says 1e30.
    const JsonFile tokenizer(folder / "tokenizer_config.json");
    if (transformer.has("max_seq_length")) {
        gguf_set_val_u32(metadata, max_length_key, transformer.count("max_seq_length"));
    } else if (tokenizer.positive("model_max_length", 1e30) < 1e6) {
        gguf_set_val_u32(metadata, max_length_key, tokenizer.count("model_max_length"));
    }
}

}  // namespace surefoot::hub
