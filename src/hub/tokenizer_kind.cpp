#include "hub/tokenizer_kind.h"

#include <array>
#include <string_view>
#include <vector>

#include "base/json.h"

namespace surefoot::hub {
namespace {

struct KnownSplit {
    std::string_view regex;
    bool whole_words;  // tokenizer.json's ignore_merges: a word that is a token is never built from merges
    const char* name;
};

constexpr std::string_view llama3_regex =
    R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)";
constexpr std::string_view qwen2_regex =
    R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)";

constexpr std::array known_splits = {
    KnownSplit{llama3_regex, true, "llama-bpe"},
    KnownSplit{llama3_regex, false, "smaug-bpe"},
    KnownSplit{qwen2_regex, false, "qwen2"},
};

bool is(const Json& step, const char* type) { return member(step, "type") == type; }

// The known expressions leave nothing between their matches, so removing all but the matches only isolates them.
bool keeps_each_match(const Json& step) {
    return is(step, "Split") && member(step, "behavior") == (member(step, "invert") == true ? "Removed" : "Isolated");
}

std::string name_byte_level(const JsonFile& tokenizer) {
    // llama.cpp does not normalize. NFC changes only text that is stored decomposed, which still encodes.
    for (const Json& step : steps_of(tokenizer["normalizer"])) {
        if (!is(step, "NFC")) tokenizer.refuse("normalizer");
    }
    const std::vector<Json> steps = steps_of(tokenizer["pre_tokenizer"]);
    if (steps.empty() || steps.size() > 2 || !is(steps.back(), "ByteLevel") ||
        member(steps.back(), "add_prefix_space") == true) {
        tokenizer.refuse("pre_tokenizer");
    }
    const Json& first = steps.front();
    const bool whole_words = tokenizer.section("model").flag("ignore_merges", false);
    if (member(steps.back(), "use_regex") != false) {
        if (whole_words) tokenizer.section("model").refuse("ignore_merges");
        if (steps.size() == 1) return "gpt-2";
        if (is(first, "Digits") && member(first, "individual_digits") == true) return "smollm";
    } else if (keeps_each_match(first)) {
        const Json& regex = member(member(first, "pattern"), "Regex");
        for (const KnownSplit& known : known_splits) {
            if (regex == std::string(known.regex) && whole_words == known.whole_words) return known.name;
        }
    }
    tokenizer.refuse("pre_tokenizer");
}

// Older files spell SentencePiece's treatment of spaces as a normalizer, and newer ones as a pre-tokenizer.
bool has_space_prefix(const JsonFile& tokenizer) {
    bool prefix = false;
    for (const Json& step : steps_of(tokenizer["normalizer"])) {
        if (is(step, "Prepend") && member(step, "prepend") == "▁") {
            prefix = true;
        } else if (!is(step, "Replace") || member(step, "content") != "▁") {
            tokenizer.refuse("normalizer");
        }
    }
    for (const Json& step : steps_of(tokenizer["pre_tokenizer"])) {
        if (!is(step, "Metaspace")) tokenizer.refuse("pre_tokenizer");
        prefix = member(step, "prepend_scheme") != "never" && member(step, "add_prefix_space") != false;
    }
    return prefix;
}

}  // namespace

std::vector<Json> steps_of(const Json& stage) {
    if (stage.is_null()) return {};
    if (member(stage, "type") != "Sequence") return {stage};
    std::vector<Json> steps;
    for (const char* key : {"normalizers", "pretokenizers", "processors"}) {
        for (const Json& inner : member(stage, key)) {
            for (const Json& step : steps_of(inner)) steps.push_back(step);
        }
    }
    return steps;
}

TokenizerKind identify_tokenizer(const JsonFile& tokenizer) {
    const JsonFile model = tokenizer.section("model");
    if (model.text("type", "BPE") != "BPE") model.refuse("type");
    for (const char* key : {"continuing_subword_prefix", "end_of_word_suffix"}) {
        if (!model.text(key).empty()) model.refuse(key);
    }
    TokenizerKind kind{.sentencepiece = model.flag("byte_fallback", false)};
    if (kind.sentencepiece) {
        kind.space_prefix = has_space_prefix(tokenizer);
    } else {
        kind.pre_tokenizer = name_byte_level(tokenizer);
    }
    for (const Json& step : steps_of(tokenizer["post_processor"])) {
        const Json& pieces = member(step, "single");
        if (!pieces.is_array() || pieces.empty()) continue;
        kind.adds_bos = pieces.front().contains("SpecialToken");
        kind.adds_eos = pieces.back().contains("SpecialToken");
    }
    return kind;
}

}  // namespace surefoot::hub
