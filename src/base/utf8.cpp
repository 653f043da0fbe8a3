#include "base/utf8.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "base/glue.h"
#include "base/text.h"

namespace surefoot {
namespace {

constexpr std::string_view replacement = "\xEF\xBF\xBD";

}  // namespace

std::size_t valid_utf8_prefix(std::string_view bytes) { return surefoot_utf8_scan(bytes.data(), bytes.size()).valid; }

std::string to_valid_utf8(std::string_view bytes) {
    Utf8Stream stream;
    const std::string text = stream.push(bytes);
    return text + stream.finish();
}

void append_utf8(std::string& out, char32_t code_point) {
    if (code_point < 0x80) {
        out += static_cast<char>(code_point);
        return;
    }
    const int trailing = 1 + (code_point >= 0x800 ? 1 : 0) + (code_point >= 0x10000 ? 1 : 0);
    out += static_cast<char>((0xFF80U >> trailing) | (code_point >> (6 * trailing)));
    for (int i = trailing - 1; i >= 0; --i) out += static_cast<char>(0x80U | ((code_point >> (6 * i)) & 0x3FU));
}

std::string line_and_column(std::string_view text, std::size_t offset) {
    const std::string_view before = text.substr(0, offset);
    const std::string_view line = before.substr(before.rfind('\n') + 1);
    return fmt::format("line {}, column {}", std::ranges::count(before, '\n') + 1, characters_in(line) + 1);
}

std::string Utf8Stream::push(std::string_view bytes) {
    const std::string input = std::exchange(pending_, {}).append(bytes);
    std::string out;
    for (std::string_view rest = input; !rest.empty();) {
        const SurefootUtf8Scan scan = surefoot_utf8_scan(rest.data(), rest.size());
        out += rest.substr(0, scan.valid);
        rest.remove_prefix(scan.valid + scan.invalid);
        if (scan.invalid == 0) {
            pending_ = rest;
            break;
        }
        out += replacement;
    }
    return out;
}

std::string Utf8Stream::finish() { return std::string(std::exchange(pending_, {}).empty() ? "" : replacement); }

}  // namespace surefoot
