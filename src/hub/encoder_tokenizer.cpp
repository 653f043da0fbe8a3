#include "hub/encoder_tokenizer.h"

#include <gguf.h>
#include <openssl/evp.h>

#include <string>
#include <vector>

#include <fmt/core.h>

#include "base/error.h"
#include "base/json.h"
#include "base/text_file.h"
#include "hub/token_table.h"
#include "hub/tokenizer.h"
#include "hub/tokenizer_kind.h"

namespace surefoot::hub {
namespace {

namespace fs = std::filesystem;

class EncoderTokenizer {
public:
    EncoderTokenizer(const fs::path& folder, std::uint32_t size, gguf_context* metadata)
        : folder_(folder),
          file_(folder / "tokenizer.json"),
          options_(folder / "tokenizer_config.json"),
          tokens_(size),
          metadata_(metadata) {}

    // Older files do not name the model's type.
    bool is_unigram() const { return member(file_["model"], "vocab").is_array(); }
    bool has_merges() const { return file_["model"].contains("merges") || fs::exists(folder_ / "merges.txt"); }

    void write_word_piece() {
        const JsonFile normalizer = file_.section("normalizer");
        std::vector<std::pair<std::string, std::size_t>> pieces;
        if (file_.has("model")) {
            require_bert_pipeline();
            for (const auto& [text, id] : file_["model"].at("vocab").items()) pieces.emplace_back(text, id);
        } else if (fs::exists(folder_ / "vocab.txt")) {
            if (!options_.text("tokenizer_class", "BertTokenizer").ends_with("BertTokenizer"))
                options_.refuse("tokenizer_class");
            LineReader lines(folder_ / "vocab.txt");
            while (const auto line = lines.next()) pieces.emplace_back(*line, pieces.size());
        } else {
            throw Error(
                ErrorCode::Unsupported,
                "the model has neither tokenizer.json nor vocab.txt; save one with transformers' AutoTokenizer");
        }
        if (!options_.flag("tokenize_chinese_chars", true)) options_.refuse("tokenize_chinese_chars");
        // transformers puts the options over what tokenizer.json says.
        const bool lower_case = options_.flag("do_lower_case", normalizer.flag("lowercase", true));
        set_flag("normalizer.lowercase", lower_case);
        set_flag("normalizer.strip_accents",
                 options_.flag("strip_accents", normalizer.flag("strip_accents", lower_case)));

        for (const auto& [text, id] : pieces) {
            const bool continues = text.starts_with("##") && text.size() > 2;
            tokens_.add_plain(id, continues ? text.substr(2) : "▁" + text);
        }
        add_specials();
        // vocab.txt does not say which are special.
        for (const auto& [role, usual] :
             {std::pair("cls", "[CLS]"), {"sep", "[SEP]"}, {"unk", "[UNK]"}, {"pad", "[PAD]"}, {"mask", "[MASK]"}}) {
            const std::string text = spelling(role, usual);
            if (const auto id = tokens_.find("▁" + text))
                tokens_.add_extra(*id, {{"content", text}, {"special", true}});
        }
        set_id("bos", spelling("cls", "[CLS]"));
        set_id("seperator", spelling("sep", "[SEP]"));
        set_id("unknown", spelling("unk", "[UNK]"));
        finish("bert");
    }

    void write_unigram() {
        require_sentencepiece_pipeline();
        std::vector<float> scores(tokens_.size());
        std::size_t id = 0;
        for (const Json& entry : file_["model"].at("vocab")) {
            tokens_.add_plain(id, entry.at(0));
            scores[id++] = entry.at(1);
        }
        add_specials();
        gguf_set_arr_data(metadata_, "tokenizer.ggml.scores", GGUF_TYPE_FLOAT32, scores.data(), scores.size());
        set_flag("add_space_prefix", true);
        set_flag("remove_extra_whitespaces", true);
        set_id("unknown", spelling("unk", "<unk>"));
        write_roberta_frame();
        finish("t5");
    }

    void write_byte_pairs(const JsonFile& config) {
        import_tokenizer(folder_, config, tokens_.size(), metadata_);
        add_specials();
        write_roberta_frame();
    }

private:
    void require_bert_pipeline() const {
        const JsonFile model = file_.section("model");
        const JsonFile normalizer = file_.section("normalizer");
        if (model.text("type", "WordPiece") != "WordPiece") model.refuse("type");
        if (model.text("continuing_subword_prefix", "##") != "##") model.refuse("continuing_subword_prefix");
        if (model.count("max_input_chars_per_word", 100) != 100) model.refuse("max_input_chars_per_word");
        if (normalizer.text("type") != "BertNormalizer" || !normalizer.flag("clean_text", true) ||
            !normalizer.flag("handle_chinese_chars", true)) {
            file_.refuse("normalizer");
        }
        if (file_.section("pre_tokenizer").text("type") != "BertPreTokenizer") file_.refuse("pre_tokenizer");
    }

    // Also writes the map of characters.
    void require_sentencepiece_pipeline() {
        if (file_.section("model").flag("byte_fallback", false)) file_.section("model").refuse("byte_fallback");
        for (const Json& step : steps_of(file_["normalizer"])) {
            if (member(step, "type") == "Precompiled") {
                write_character_map(step.at("precompiled_charsmap"));
            } else if (member(step, "type") != "Strip" && member(member(step, "pattern"), "Regex") != " {2,}") {
                file_.refuse("normalizer");
            }
        }
        const std::vector<Json> steps = steps_of(file_["pre_tokenizer"]);
        if (steps.empty() || steps.size() > 2 || (steps.size() == 2 && member(steps[0], "type") != "WhitespaceSplit") ||
            member(steps.back(), "type") != "Metaspace" || member(steps.back(), "add_prefix_space") == false ||
            member(steps.back(), "prepend_scheme") == "never") {
            file_.refuse("pre_tokenizer");
        }
    }

    void write_character_map(const std::string& base64) {
        std::vector<unsigned char> bytes(base64.size());
        const int size = EVP_DecodeBlock(bytes.data(), reinterpret_cast<const unsigned char*>(base64.data()),
                                         static_cast<int>(base64.size()));
        if (size <= 0) file_.fail("precompiled_charsmap", "must be Base64");
        gguf_set_arr_data(metadata_, "tokenizer.ggml.precompiled_charsmap", GGUF_TYPE_UINT8, bytes.data(),
                          static_cast<std::size_t>(size));
    }

    // A word that was added to the vocabulary is looked for in the normalized text, which nothing here does.
    void add_specials() {
        for (const Json& token : file_["added_tokens"]) {
            if (member(token, "special") != true) file_.refuse("added_tokens");
            tokens_.add_extra(natural(token.at("id")), token);
        }
        if (!file_.has("model") && !JsonFile(folder_ / "added_tokens.json").root().empty())
            throw Error(ErrorCode::Unsupported,
                        "cannot import a model that has added_tokens.json and no tokenizer.json");
    }

    void write_roberta_frame() {
        set_id("bos", spelling("cls", "<s>"));
        for (const char* role : {"eos", "seperator"}) set_id(role, spelling("sep", "</s>"));
        for (const char* flag : {"add_bos_token", "add_eos_token", "add_sep_token"}) set_flag(flag, true);
    }

    std::string spelling(const std::string& role, const char* usual) const {
        const Json& token = options_[role + "_token"];
        return token.is_object() ? token.at("content").get<std::string>() : options_.text(role + "_token", usual);
    }

    void set_id(const std::string& role, const std::string& text) {
        const auto id = tokens_.find(text);
        if (!id) throw Error(ErrorCode::InvalidModel, "the tokenizer's vocabulary lacks the token " + text);
        gguf_set_val_u32(metadata_, ("tokenizer.ggml." + role + "_token_id").c_str(), *id);
    }

    void set_flag(const std::string& key, bool value) {
        gguf_set_val_bool(metadata_, ("tokenizer.ggml." + key).c_str(), value);
    }

    void finish(const char* model) {
        gguf_set_val_str(metadata_, "tokenizer.ggml.model", model);
        tokens_.write(metadata_);
    }

    fs::path folder_;
    JsonFile file_;
    JsonFile options_;
    TokenTable tokens_;
    gguf_context* metadata_;
};

}  // namespace

void import_encoder_tokenizer(const fs::path& folder, const JsonFile& config, std::uint32_t size,
                              gguf_context* metadata) {
    EncoderTokenizer tokenizer(folder, size, metadata);
    if (tokenizer.is_unigram()) return tokenizer.write_unigram();
    if (tokenizer.has_merges()) return tokenizer.write_byte_pairs(config);
    tokenizer.write_word_piece();
}

}  // namespace surefoot::hub
