#include "base/base64.h"

#include "base/glue.h"

namespace surefoot {

std::string to_base64(std::string_view bytes) {
    std::string text;
    surefoot_base64_encode(bytes.data(), bytes.size(), surefoot_sink_into(text));
    return text;
}

std::optional<std::string> from_base64(std::string_view text) {
    std::string bytes;
    if (!surefoot_base64_decode(text.data(), text.size(), surefoot_sink_into(bytes))) return std::nullopt;
    return bytes;
}

}  // namespace surefoot
