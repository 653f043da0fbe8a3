#include "base/text_file.h"

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

#include <fmt/core.h>

#include "base/error.h"
#include "base/limits.h"
#include "base/utf8.h"

namespace surefoot {
namespace {

constexpr int lone_surrogate = 0xD800;

[[noreturn]] void throw_unreadable(const std::string& name) {
    const int cause = errno;
    throw Error(cause == ENOENT ? ErrorCode::NotFound : ErrorCode::Io,
                fmt::format("cannot read {}: {}", name, std::generic_category().message(cause)));
}

void check_size(std::size_t size, const std::string& name) {
    if (size <= limits::text_file_bytes) return;
    throw Error(ErrorCode::TooLarge, fmt::format("{} is larger than {} MiB", name, limits::text_file_bytes >> 20));
}

// Lone surrogates are encoded as they are, which the UTF-8 check then refuses with their place.
std::string from_utf16(const std::u16string& units) {
    std::string out;
    for (std::size_t i = 0; i < units.size(); ++i) {
        char32_t code_point = units[i];
        if (code_point >> 10 == 0x36 && i + 1 < units.size() && units[i + 1] >> 10 == 0x37) {
            code_point = 0x10000 + ((code_point & 0x3FFU) << 10) + (units[++i] & 0x3FFU);
        }
        append_utf8(out, code_point);
    }
    return out;
}

}  // namespace

LineReader::LineReader(const std::string& path)
    : name_(path == "-" ? "standard input" : path),
      file_(path == "-" ? stdin : std::fopen(path.c_str(), "rb"),
            [](std::FILE* file) { return file == stdin ? 0 : std::fclose(file); }) {
    if (!file_) throw_unreadable(name_);
    detect_encoding();
}

void LineReader::detect_encoding() {
    const int first = next_byte();
    const int second = next_byte();
    const int third = first == 0xEF && second == 0xBB ? next_byte() : EOF;
    if (third == 0xBF) return;
    const bool marked = (first == 0xFF && second == 0xFE) || (first == 0xFE && second == 0xFF);
    // Without a mark, UTF-16 shows in the zero byte of a first character below U+0100.
    utf16_ = marked || (second != EOF && (first == 0) != (second == 0));
    big_endian_ = first == 0xFE || first == 0;
    if (marked) return;
    for (const int byte : {third, second, first}) {
        if (byte != EOF) lookahead_ += static_cast<char>(byte);
    }
}

int LineReader::next_byte() {
    if (!lookahead_.empty()) {
        const int byte = static_cast<unsigned char>(lookahead_.back());
        lookahead_.pop_back();
        return byte;
    }
    if (std::feof(file_.get()) != 0) return EOF;
    const int byte = std::getc(file_.get());
    if (byte == EOF && std::ferror(file_.get()) != 0) throw_unreadable(name_);
    return byte;
}

int LineReader::next_unit() {
    const int first = next_byte();
    if (!utf16_ || first == EOF) return first;
    const int second = next_byte();
    if (second == EOF) return lone_surrogate;
    return big_endian_ ? (first << 8) | second : (second << 8) | first;
}

std::optional<std::string> LineReader::next() {
    int unit = next_unit();
    if (std::exchange(after_cr_, false) && unit == '\n') unit = next_unit();
    if (unit == EOF) return std::nullopt;

    std::string line;
    std::u16string units;
    for (; unit != EOF && unit != '\n' && unit != '\r'; unit = next_unit()) {
        if (utf16_) {
            units += static_cast<char16_t>(unit);
        } else {
            line += static_cast<char>(unit);
        }
        check_size(line.size() + units.size(), name_);
    }
    if (utf16_) line = from_utf16(units);
    after_cr_ = unit == '\r';
    line_ended_ = unit != EOF;
    ++line_number_;

    const std::size_t good = std::min(valid_utf8_prefix(line), line.find('\0'));
    if (good < line.size()) {
        const std::string place = line_and_column(std::string(line_number_ - 1, '\n') + line, line_number_ - 1 + good);
        throw Error(ErrorCode::InvalidInput, fmt::format("{} is not {} text, at {}: save it as UTF-8", name_,
                                                         utf16_ ? "UTF-16" : "UTF-8", place));
    }
    return line;
}

std::string read_text_file(const std::string& path) {
    LineReader reader(path);
    std::string text;
    while (const auto line = reader.next()) {
        text += *line;
        if (reader.line_ended()) text += '\n';
        check_size(text.size(), path);
    }
    return text;
}

}  // namespace surefoot
