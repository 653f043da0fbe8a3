// Writes tiny GGUF models with random weights, which llama.cpp loads and runs in milliseconds.
// The same description always gives the same bytes.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/token.h"

namespace surefoot::testing {

enum class TinyArchitecture : std::uint8_t {
    Llama,
    SlidingWindow,  // Gemma 3; even layers have the window and odd layers see everything
    Mamba,
    Hybrid,  // Jamba; even layers are Mamba and odd layers are attention
};

enum class TinyTokenizer : std::uint8_t { Bpe, SentencePiece };

// The type of the matrices. The K types need `width` and `feed_forward` to be multiples of 256, the others of 32.
enum class TinyWeights : std::uint8_t { F32, F16, Q8_0, Q4_0, Q5_0, Q4_K, Q5_K, Q6_K };

// Ids, with either tokenizer: these five control tokens, then the 256 bytes, then about 130 pieces of English
// and JSON, then `extra_controls`, then `extra_tokens`, then padding.
inline constexpr Token tiny_unknown = 0;   // <unk>
inline constexpr Token tiny_bos = 1;       // <s>
inline constexpr Token tiny_text_end = 2;  // </s>
inline constexpr Token tiny_im_start = 3;  // <|im_start|>
inline constexpr Token tiny_im_end = 4;    // <|im_end|>
inline constexpr Token tiny_first_byte = 5;

inline constexpr const char* tiny_chat_template =
    "{% for message in messages %}<|im_start|>{{ message.role }}\n{{ message.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}";

struct TinyModel {
    TinyArchitecture architecture = TinyArchitecture::Llama;
    TinyTokenizer tokenizer = TinyTokenizer::Bpe;
    TinyWeights weights = TinyWeights::F32;
    std::uint32_t seed = 1;

    std::uint32_t width = 64;
    std::uint32_t feed_forward = 0;  // 0 is twice the width
    std::uint32_t layers = 2;
    std::uint32_t heads = 2;
    std::uint32_t kv_heads = 1;
    std::uint32_t context = 2048;
    std::uint32_t window = 8;      // tokens; SlidingWindow only
    bool tied_output = false;      // the output matrix is the token embedding
    bool vocabulary_only = false;  // metadata and no tensors

    Token bos = tiny_bos;
    Token eos = tiny_im_end;
    bool add_bos = false;
    bool add_eos = false;
    std::vector<std::string> extra_controls;         // such as <|eot_id|>
    std::vector<std::string> extra_tokens;           // plain text that always encodes as one token, such as <think>
    std::uint32_t padding_tokens = 0;                // unused ids at the end
    std::optional<Token> respelled;                  // this id gets a spelling that no other tiny model has
    std::string chat_template = tiny_chat_template;  // empty for none
    std::string name;                                // by default, that of the architecture
};

// Returns `path`. Throws std::runtime_error if the description is impossible or the file cannot be written.
std::string write_tiny_model(const std::filesystem::path& path, const TinyModel& model = {});

}  // namespace surefoot::testing
