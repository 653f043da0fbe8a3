#include "hub/token_table.h"

#include <gguf.h>
#include <llama.h>

#include <fmt/core.h>

#include "base/error.h"
#include "base/json.h"
#include "hub/json_file.h"

namespace surefoot::hub {

void set_strings(gguf_context* metadata, const char* key, const std::vector<std::string>& strings) {
    std::vector<const char*> pointers;
    pointers.reserve(strings.size());
    for (const std::string& text : strings) pointers.push_back(text.c_str());
    gguf_set_arr_str(metadata, key, pointers.data(), pointers.size());
}

TokenTable::TokenTable(std::uint32_t size) : texts_(size), types_(size, LLAMA_TOKEN_TYPE_UNUSED) {}

void TokenTable::add_plain(std::size_t id, const std::string& text) {
    if (id >= texts_.size()) {
        throw Error(ErrorCode::InvalidModel,
                    fmt::format("the tokenizer has the id {}, but the model has only {} tokens; check that they belong "
                                "together",
                                id, texts_.size()));
    }
    put(id, text, LLAMA_TOKEN_TYPE_NORMAL);
}

void TokenTable::add_vocabulary(const Json& ids_by_text) {
    for (const auto& [text, id] : ids_by_text.get_ref<const Json::object_t&>()) add_plain(natural(id), text);
}

void TokenTable::add_extra(std::size_t id, const Json& token) {
    // A padding token is often added without a row in the model.
    if (id >= texts_.size()) return;
    const std::string text = token.at("content");
    // Markers that are not flagged as special must still never come from a user's text.
    const bool control = member(token, "special") == true || (text.starts_with("<|") && text.ends_with("|>")) ||
                         (text.starts_with("<｜") && text.ends_with("｜>"));
    put(id, text, control ? LLAMA_TOKEN_TYPE_CONTROL : LLAMA_TOKEN_TYPE_USER_DEFINED);
}

void TokenTable::mark_bytes() {
    for (int byte = 0; byte < 256; ++byte) {
        const std::string text = fmt::format("<0x{:02X}>", byte);
        const auto id = find(text);
        if (!id) throw Error(ErrorCode::InvalidModel, "tokenizer.json has byte_fallback, but no token " + text);
        types_[*id] = LLAMA_TOKEN_TYPE_BYTE;
    }
}

std::optional<std::uint32_t> TokenTable::find(const std::string& text) const {
    const auto found = ids_.find(text);
    return found == ids_.end() ? std::nullopt : std::optional(found->second);
}

std::vector<float> TokenTable::scores_from(const std::vector<std::string>& merges) const {
    std::vector<float> scores(texts_.size(), -1e9F);
    for (std::size_t rank = merges.size(); rank-- > 0;) {
        std::string joined = merges[rank];
        std::erase(joined, ' ');
        if (const auto id = find(joined)) scores[*id] = -static_cast<float>(rank);
    }
    return scores;
}

void TokenTable::write(gguf_context* metadata) {
    for (std::size_t id = 0; id < texts_.size(); ++id) {
        if (types_[id] != LLAMA_TOKEN_TYPE_UNUSED) continue;
        texts_[id] = fmt::format("[PAD{}]", id);
        while (ids_.contains(texts_[id])) texts_[id] += '_';
    }
    set_strings(metadata, "tokenizer.ggml.tokens", texts_);
    gguf_set_arr_data(metadata, "tokenizer.ggml.token_type", GGUF_TYPE_INT32, types_.data(), types_.size());
}

// llama.cpp aborts on two ids with one text, so the later one keeps it, as it does in transformers.
void TokenTable::put(std::size_t id, const std::string& text, std::int32_t type) {
    if (text.empty() || text.find('\0') != std::string::npos) return;
    if (types_[id] != LLAMA_TOKEN_TYPE_UNUSED) ids_.erase(texts_[id]);
    if (const auto earlier = find(text)) types_[*earlier] = LLAMA_TOKEN_TYPE_UNUSED;
    texts_[id] = text;
    types_[id] = type;
    ids_[text] = static_cast<std::uint32_t>(id);
}

}  // namespace surefoot::hub
