// A vocabulary on its way into a GGUF: the text and the type of each id.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/json_fwd.h"

struct gguf_context;

namespace surefoot::hub {

void set_strings(gguf_context* metadata, const char* key, const std::vector<std::string>& strings);

class TokenTable {
public:
    explicit TokenTable(std::uint32_t size);

    std::uint32_t size() const { return static_cast<std::uint32_t>(texts_.size()); }
    // These two throw InvalidModel for an id that the model lacks.
    void add_plain(std::size_t id, const std::string& text);
    void add_vocabulary(const Json& ids_by_text);
    // `token` is an entry of tokenizer.json's added_tokens.
    void add_extra(std::size_t id, const Json& token);
    void mark_bytes();

    std::optional<std::uint32_t> find(const std::string& text) const;
    // llama.cpp's SentencePiece merges the pair whose result scores highest, so an earlier merge scores higher.
    std::vector<float> scores_from(const std::vector<std::string>& merges) const;

    void write(gguf_context* metadata);

private:
    void put(std::size_t id, const std::string& text, std::int32_t type);

    std::vector<std::string> texts_;
    std::vector<std::int32_t> types_;  // llama_token_type
    std::unordered_map<std::string, std::uint32_t> ids_;
};

}  // namespace surefoot::hub
