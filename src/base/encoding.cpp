#include "base/encoding.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/glue.h"

namespace surefoot {
namespace {

// A byte becomes at most three, in either direction. The rest is for what a decoder held back from the piece before.
std::string room_for(std::string_view input) { return std::string(3 * input.size() + 32, '\0'); }

}  // namespace

TextDecoder::TextDecoder(const std::string& label)
    : decoder_(surefoot_decoder_new(label.c_str()), surefoot_decoder_free) {
    if (decoder_) return;
    throw Error(ErrorCode::InvalidInput,
                fmt::format("there is no encoding \"{}\"; try one such as windows-1252 or shift_jis", label));
}

std::string TextDecoder::push(std::string_view bytes, bool last) {
    std::string text = room_for(bytes);
    text.resize(surefoot_decoder_push(decoder_.get(), bytes.data(), bytes.size(), last, text.data(), text.size()));
    return text;
}

std::string_view TextDecoder::encoding() const {
    const SurefootEncodingName name = surefoot_decoder_encoding(decoder_.get());
    return {name.text, name.size};
}

GuessedEncoding guess_encoding(std::string_view bytes) {
    GuessedEncoding guess;
    const SurefootEncodingName name = surefoot_encoding_guess(bytes.data(), bytes.size(), &guess.mark_bytes);
    guess.name.assign(name.text, name.size);
    return guess;
}

std::optional<std::string> encode_text(std::string_view text, const std::string& label) {
    std::string bytes = room_for(text);
    std::size_t size = bytes.size();
    if (!surefoot_encode(label.c_str(), text.data(), text.size(), bytes.data(), &size)) return std::nullopt;
    bytes.resize(size);
    return bytes;
}

}  // namespace surefoot
