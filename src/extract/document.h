// A document, and how a file becomes one: text is decoded, a PDF goes through poppler's pdftotext, and an image stays
// as it is.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>

#include "base/error.h"

namespace surefoot::extract {

inline constexpr std::size_t file_mebibytes = 256;

struct Document {
    std::string source;
    std::string text;            // or the bytes of an image file
    std::optional<Error> error;  // why there is no text
};

// Called now and then during a wait. It throws to end the work.
using Waiting = std::function<void()>;

// "-" is standard input, and `encoding` may be empty. Throws Error for what cannot be read or holds neither text nor an
// image.
std::string read_document(const std::string& path, const std::string& encoding, const Waiting& waiting);
// The same for a file that is in memory.
std::string decode_document(std::string bytes, const std::string& name, const std::string& encoding,
                            const Waiting& waiting);

// A fault of decoding, with the further cure that extraction has.
Error with_encoding_hint(const Error& fault);

}  // namespace surefoot::extract
