#include "base/text_file.h"

#include <fcntl.h>
#include <poll.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

#include <fmt/core.h>

#include "base/limits.h"
#include "base/utf8.h"

namespace surefoot {
namespace {

constexpr std::size_t read_bytes = std::size_t{64} << 10;
constexpr int pipe_poll_ms = 100;

[[noreturn]] void throw_unreadable(const std::string& name) {
    const int cause = errno;
    throw Error(cause == ENOENT ? ErrorCode::NotFound : ErrorCode::Io,
                fmt::format("cannot read {}: {}", name, std::generic_category().message(cause)));
}

void check_size(std::size_t size, const std::string& name) {
    if (size <= limits::text_file_bytes) return;
    throw Error(ErrorCode::TooLarge, fmt::format("{} is larger than {} MiB", name, limits::text_file_bytes >> 20));
}

// The decoder knows UTF-16 only by its mark. JSON and YAML allow it without one, and show it by a zero byte in the
// first character.
TextDecoder decoder_for(std::string_view start, const std::string& encoding) {
    if (!encoding.empty()) return TextDecoder(encoding);
    if (start.size() < 2 || (start[0] == 0) == (start[1] == 0)) return TextDecoder(utf8);
    return TextDecoder(start[0] == 0 ? "UTF-16BE" : "UTF-16LE");
}

// `after_cr` carries a CRLF over from one piece to the next.
std::string with_lf(std::string_view piece, bool& after_cr) {
    std::string text;
    text.reserve(piece.size());
    for (const char byte : piece) {
        if (!std::exchange(after_cr, byte == '\r') || byte != '\n') text += byte == '\r' ? '\n' : byte;
    }
    return text;
}

// `text` starts after `lines_before` lines of the file.
std::optional<Error> fault_in(std::string_view text, std::size_t lines_before, const std::string& name,
                              const TextDecoder& decoder) {
    const std::size_t good = std::min(valid_utf8_prefix(text), text.find('\0'));
    if (good == text.size()) return std::nullopt;
    const std::string before = std::string(lines_before, '\n').append(text.substr(0, good));
    return Error(
        ErrorCode::InvalidInput,
        fmt::format("{} is not {} text, at {}: {}", name, decoder.encoding(), line_and_column(before, before.size()),
                    text[good] == 0 ? "it has a NUL byte there" : "save it as UTF-8"));
}

}  // namespace

ByteReader::ByteReader(const std::string& path, std::function<void()> waiting)
    : name_(path == "-" ? "standard input" : path),
      file_(path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path.c_str(), O_RDONLY | O_CLOEXEC)),
      waiting_(std::move(waiting)) {
    if (!file_.is_open()) throw_unreadable(name_);
}

std::string ByteReader::next() {
    if (ended_) return "";
    for (pollfd input{file_.get(), POLLIN}; waiting_ && poll(&input, 1, pipe_poll_ms) <= 0;) waiting_();
    std::string bytes(read_bytes, '\0');
    const ssize_t size = read(file_.get(), bytes.data(), bytes.size());
    if (size < 0) throw_unreadable(name_);
    ended_ = size == 0;
    bytes.resize(static_cast<std::size_t>(size));
    return bytes;
}

LineReader::LineReader(ByteReader bytes, const std::string& encoding) : bytes_(std::move(bytes)) {
    std::string start = bytes_.next();
    if (start.size() == 1) start += bytes_.next();
    text_ = with_lf(decoder_.emplace(decoder_for(start, encoding)).push(start, false), after_cr_);
}

bool LineReader::fill() {
    if (ended_) return false;
    const std::string bytes = bytes_.next();
    ended_ = bytes.empty();
    text_.erase(0, std::exchange(taken_, 0));
    text_ += with_lf(decoder_->push(bytes, ended_), after_cr_);
    return true;
}

std::optional<std::string> LineReader::next(std::optional<Error>& fault) {
    std::size_t end = text_.find('\n', taken_);
    while (end == std::string::npos) {
        const std::size_t searched = text_.size() - taken_;
        // What was read of a line that is too long is dropped, so that a caller that goes on gets further.
        if (searched > limits::text_file_bytes) taken_ = text_.size();
        check_size(searched, bytes_.name());
        if (!fill()) break;
        end = text_.find('\n', searched);
    }
    if (taken_ == text_.size()) return std::nullopt;

    const std::string line = text_.substr(taken_, end - taken_);
    line_ended_ = end != std::string::npos;
    taken_ += line.size() + (line_ended_ ? 1 : 0);
    std::optional<Error> found = fault_in(line, line_number_++, bytes_.name(), *decoder_);
    if (found) fault = std::move(found);
    return to_valid_utf8(line);
}

std::optional<std::string> LineReader::next() {
    std::optional<Error> fault;
    std::optional<std::string> line = next(fault);
    if (fault) throw Error(*fault);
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

std::string decode_text(std::string_view bytes, const std::string& name, const std::string& encoding) {
    TextDecoder decoder = decoder_for(bytes, encoding);
    bool after_cr = false;
    std::string text = with_lf(decoder.push(bytes, true), after_cr);
    if (const std::optional<Error> fault = fault_in(text, 0, name, decoder)) throw Error(*fault);
    return text;
}

}  // namespace surefoot
