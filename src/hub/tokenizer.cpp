#include "hub/tokenizer.h"

#include <gguf.h>

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include "base/error.h"
#include "base/json.h"
#include "base/text_file.h"
#include "hub/token_table.h"
#include "hub/tokenizer_kind.h"

namespace surefoot::hub {
namespace {

namespace fs = std::filesystem;

struct Tokenizer {
    TokenizerKind kind;
    TokenTable tokens;
    std::vector<std::string> merges;  // each is two tokens with a space between them
};

Tokenizer read_tokenizer_json(const fs::path& folder, std::uint32_t size) {
    const JsonFile file(folder / "tokenizer.json");
    Tokenizer tokenizer{identify_tokenizer(file), TokenTable(size)};
    tokenizer.tokens.add_vocabulary(file["model"].at("vocab"));
    for (const Json& token : file["added_tokens"]) tokenizer.tokens.add_extra(natural(token.at("id")), token);
    for (const Json& merge : file["model"].at("merges")) {
        tokenizer.merges.push_back(merge.is_string()
                                       ? merge.get<std::string>()
                                       : merge.at(0).get<std::string>() + " " + merge.at(1).get<std::string>());
    }
    return tokenizer;
}

// These files hold no splitting rule: the tokenizer's class implies it.
Tokenizer read_vocab_and_merges(const fs::path& folder, const JsonFile& config, const JsonFile& options,
                                std::uint32_t size) {
    const std::string kind =
        options.text("tokenizer_class", config.text("model_type") == "gpt2" ? "GPT2Tokenizer" : "");
    const bool qwen = kind.starts_with("Qwen2Tokenizer");
    if (!fs::exists(folder / "vocab.json") || !(qwen || kind.starts_with("GPT2Tokenizer"))) {
        throw Error(ErrorCode::Unsupported,
                    "the model has no tokenizer.json; save one with transformers' AutoTokenizer, or look for a GGUF "
                    "conversion");
    }
    if (options.flag("add_prefix_space", false)) options.refuse("add_prefix_space");
    Tokenizer tokenizer{{.pre_tokenizer = qwen ? "qwen2" : "gpt-2"}, TokenTable(size)};
    tokenizer.tokens.add_vocabulary(JsonFile(folder / "vocab.json").root());
    const JsonFile added(folder / "added_tokens.json");
    for (const auto& [text, id] : added.root().items()) tokenizer.tokens.add_extra(natural(id), {{"content", text}});
    LineReader lines(folder / "merges.txt");
    while (const auto line = lines.next()) {
        if (!line->empty() && !line->starts_with("#version")) tokenizer.merges.push_back(*line);
    }
    return tokenizer;
}

void write_special_ids(const fs::path& folder, const JsonFile& config, const JsonFile& options,
                       const TokenTable& tokens, std::uint32_t size, gguf_context* metadata) {
    const JsonFile specials(folder / "special_tokens_map.json");
    const JsonFile generation(folder / "generation_config.json");
    // Every id that any of the files gives for a role, the tokenizer's own first.
    const auto ids_for = [&](const std::string& role) {
        std::vector<std::uint32_t> ids;
        const auto add = [&](std::optional<std::uint32_t> id) {
            if (id && std::ranges::count(ids, *id) == 0) ids.push_back(*id);
        };
        for (const JsonFile* file : {&options, &specials}) {
            const Json& token = (*file)[role + "_token"];
            const Json& text = token.is_object() ? member(token, "content") : token;
            if (text.is_string() && ids.empty()) add(tokens.find(text));
        }
        for (const Json& id : (generation.has(role + "_token_id") ? generation : config)[role + "_token_id"]) {
            if (id.is_number_unsigned() && id.get<std::uint64_t>() < size) add(id.get<std::uint32_t>());
        }
        return ids;
    };
    const auto set = [&](const char* role, const std::vector<std::uint32_t>& ids, std::size_t index) {
        if (index < ids.size())
            gguf_set_val_u32(metadata, fmt::format("tokenizer.ggml.{}_token_id", role).c_str(), ids[index]);
    };
    const std::vector<std::uint32_t> ends = ids_for("eos");
    const std::vector<std::uint32_t> starts = ids_for("bos");
    // Left unset, llama.cpp would take an arbitrary token for each.
    if (ends.empty()) config.fail("eos_token_id", "is missing, and the tokenizer names no eos_token");
    set("bos", starts.empty() ? ends : starts, 0);
    set("eos", ends, 0);
    // GGUF has three places for tokens that end generation. llama.cpp finds the usual others by their spelling.
    set("eot", ends, 1);
    set("eom", ends, 2);
    set("unknown", ids_for("unk"), 0);
    set("padding", ids_for("pad"), 0);
}

void write_chat_templates(const fs::path& folder, const JsonFile& options, gguf_context* metadata) {
    const auto set = [&](const std::string& name, const std::string& text) {
        const std::string key = name == "default" ? "tokenizer.chat_template" : "tokenizer.chat_template." + name;
        gguf_set_val_str(metadata, key.c_str(), text.c_str());
    };
    const Json& given = options["chat_template"];
    if (given.is_array()) {
        for (const Json& named : given) set(named.at("name"), named.at("template"));
    } else if (!given.is_null()) {
        set("default", options.text("chat_template"));
    }
    if (const JsonFile processor(folder / "chat_template.json"); processor.has("chat_template"))
        set("default", processor.text("chat_template"));
    if (fs::exists(folder / "chat_template.jinja")) set("default", read_text_file(folder / "chat_template.jinja"));
}

}  // namespace

void import_tokenizer(const fs::path& folder, const JsonFile& config, std::uint32_t size, gguf_context* metadata) {
    const JsonFile options(folder / "tokenizer_config.json");
    auto [kind, tokens, merges] = fs::exists(folder / "tokenizer.json")
                                      ? read_tokenizer_json(folder, size)
                                      : read_vocab_and_merges(folder, config, options, size);
    for (const auto& [id, token] : options["added_tokens_decoder"].items()) {
        tokens.add_extra(natural(parse_json(id, "an id in added_tokens_decoder")), token);
    }

    gguf_set_val_str(metadata, "tokenizer.ggml.model", kind.sentencepiece ? "llama" : "gpt2");
    if (kind.sentencepiece) {
        tokens.mark_bytes();
        const std::vector<float> scores = tokens.scores_from(merges);
        gguf_set_arr_data(metadata, "tokenizer.ggml.scores", GGUF_TYPE_FLOAT32, scores.data(), scores.size());
        gguf_set_val_bool(metadata, "tokenizer.ggml.add_space_prefix", kind.space_prefix);
    } else {
        gguf_set_val_str(metadata, "tokenizer.ggml.pre", kind.pre_tokenizer.c_str());
        set_strings(metadata, "tokenizer.ggml.merges", merges);
    }
    tokens.write(metadata);
    write_special_ids(folder, config, options, tokens, size, metadata);
    gguf_set_val_bool(metadata, "tokenizer.ggml.add_bos_token", options.flag("add_bos_token", kind.adds_bos));
    gguf_set_val_bool(metadata, "tokenizer.ggml.add_eos_token", options.flag("add_eos_token", kind.adds_eos));
    write_chat_templates(folder, options, metadata);
}

}  // namespace surefoot::hub
