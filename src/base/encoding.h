// Bytes to text and back, by encoding_rs. Encodings go by the Encoding Standard's labels, such as "windows-1252".
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

struct SurefootDecoder;

namespace surefoot {

inline constexpr const char* utf8 = "UTF-8";

// Decodes a stream in pieces that may be cut anywhere. A byte-order mark is dropped, and overrides the label.
class TextDecoder {
public:
    // Throws InvalidInput for an unknown label.
    explicit TextDecoder(const std::string& label);

    // UTF-8, in which each malformed sequence has become the byte 0xFF for valid_utf8_prefix() to find. Nothing may be
    // pushed after the last piece.
    std::string push(std::string_view bytes, bool last);

    std::string_view encoding() const;

private:
    std::unique_ptr<SurefootDecoder, void (*)(SurefootDecoder*)> decoder_;
};

struct GuessedEncoding {
    std::string name;
    std::size_t mark_bytes = 0;  // of the byte-order mark
};

// What the byte-order mark says, or else chardetng. It is for files that nobody can be asked about.
GuessedEncoding guess_encoding(std::string_view bytes);

// Without a byte-order mark. Nothing if the text is not UTF-8, or the encoding lacks one of its characters.
std::optional<std::string> encode_text(std::string_view text, const std::string& label);

}  // namespace surefoot
