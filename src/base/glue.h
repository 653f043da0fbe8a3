// The C entry points of deps/src for encodings, images and diffs. Only this folder's sources include it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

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

struct SurefootSink {
    void (*take)(void* target, const char* bytes, std::size_t size);
    void* target;
};

void surefoot_base64_encode(const char* bytes, std::size_t size, SurefootSink out);
bool surefoot_base64_decode(const char* text, std::size_t size, SurefootSink out);

void surefoot_diff(const char* old, std::size_t old_size, const char* now, std::size_t now_size, SurefootSink out);

bool surefoot_is_image(const char* bytes, std::size_t size);
// `sides` gets the width and the height.
bool surefoot_image_size(const char* bytes, std::size_t size, std::uint32_t* sides, SurefootSink fault);
bool surefoot_image_pixels(const char* bytes, std::size_t size, std::uint8_t* rgb, std::size_t rgb_size,
                           SurefootSink fault);
}

inline SurefootSink surefoot_sink_into(std::string& text) {
    return {[](void* target, const char* bytes, std::size_t size) noexcept {
                static_cast<std::string*>(target)->append(bytes, size);
            },
            &text};
}
