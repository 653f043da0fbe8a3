// The C entry points of deps/src for encodings. Only this folder's sources include it.
#pragma once

#include <cstddef>

struct SurefootDecoder;

extern "C" {

struct SurefootEncodingName {
    const char* text;  // static, and without a zero byte
    std::size_t size;
};

struct SurefootUtf8Scan {
    std::size_t valid;    // bytes
    std::size_t invalid;  // the maximal invalid sequence after them; zero if the input ends there or inside a character
};

SurefootUtf8Scan surefoot_utf8_scan(const char* bytes, std::size_t size);
SurefootEncodingName surefoot_encoding_guess(const char* bytes, std::size_t size, std::size_t* mark_bytes);

// Null for an unknown label.
SurefootDecoder* surefoot_decoder_new(const char* label);
SurefootEncodingName surefoot_decoder_encoding(const SurefootDecoder* decoder);
// Returns the bytes written. `capacity` must be enough for all of them.
std::size_t surefoot_decoder_push(SurefootDecoder* decoder, const char* bytes, std::size_t size, bool last, char* out,
                                  std::size_t capacity);
void surefoot_decoder_free(SurefootDecoder* decoder);

// `filled` comes in as the capacity of `out`, which must be at least twice `size`.
bool surefoot_encode(const char* label, const char* text, std::size_t size, char* out, std::size_t* filled);
}
