// The one reader for text files as people save them: UTF-8 or UTF-16, with or without a byte-order mark, and with
// LF, CRLF or CR line ends. The result is always UTF-8 with LF. `encoding`, where it is not empty, is the label of the
// encoding of a file that has no mark.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/descriptor.h"
#include "base/encoding.h"
#include "base/error.h"

namespace surefoot {

// The bytes of a file or a pipe, as they come.
class ByteReader {
public:
    // "-" is standard input. Throws NotFound or Io. `waiting`, if given, is called ten times a second while a pipe is
    // empty, and may throw to end the wait.
    explicit ByteReader(const std::string& path, std::function<void()> waiting = {});

    // Waits for at least one byte. Empty at the end. Throws Io.
    std::string next();

    const std::string& name() const { return name_; }

private:
    std::string name_;
    Descriptor file_;
    std::function<void()> waiting_;
    bool ended_ = false;
};

// Reads line by line, so that memory does not grow with the file and a pipe can be answered as it fills.
class LineReader {
public:
    // "-" is standard input. Throws NotFound or Io.
    explicit LineReader(const std::string& path) : LineReader(ByteReader(path), "") {}
    LineReader(ByteReader bytes, const std::string& encoding);

    // The next line without its line end, or nothing at the end of the file. A line that is not valid in the file's
    // encoding throws InvalidInput with its line and column; the lines after it can still be read.
    std::optional<std::string> next();
    // The same, but such a line is repaired and sets `fault`.
    std::optional<std::string> next(std::optional<Error>& fault);

    // The number of the line last read, from one.
    std::size_t line_number() const { return line_number_; }
    // Whether the line last read had a line end.
    bool line_ended() const { return line_ended_; }

private:
    bool fill();

    ByteReader bytes_;
    std::optional<TextDecoder> decoder_;
    std::string text_;
    std::size_t taken_ = 0;  // of text_
    bool ended_ = false;
    bool after_cr_ = false;
    bool line_ended_ = false;
    std::size_t line_number_ = 0;
};

// The whole file; "-" is standard input. Throws as LineReader does, and TooLarge past limits::text_file_bytes.
std::string read_text_file(const std::string& path);

// The same for a file that is in memory already.
std::string decode_text(std::string_view bytes, const std::string& name, const std::string& encoding = {});

}  // namespace surefoot
