// The one reader for text files as people save them: UTF-8 or UTF-16, with or without a byte-order mark, and with
// LF, CRLF or CR line ends. The result is always UTF-8 with LF.
#pragma once

#include <cstddef>
#include <cstdio>
#include <memory>
#include <optional>
#include <string>

namespace surefoot {

// Reads line by line, so that memory does not grow with the file and a pipe can be answered as it fills.
class LineReader {
public:
    // "-" is standard input. Throws NotFound or Io.
    explicit LineReader(const std::string& path);

    // The next line without its line end, or nothing at the end of the file. A line that is not valid in the file's
    // encoding throws InvalidInput with its line and column; the lines after it can still be read.
    std::optional<std::string> next();

    // The number of the line last read, from one.
    std::size_t line_number() const { return line_number_; }
    // Whether the line last read had a line end.
    bool line_ended() const { return line_ended_; }

private:
    void detect_encoding();
    int next_byte();
    int next_unit();

    std::string name_;
    std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
    std::string lookahead_;
    bool utf16_ = false;
    bool big_endian_ = false;
    bool after_cr_ = false;
    bool line_ended_ = false;
    std::size_t line_number_ = 0;
};

// The whole file; "-" is standard input. Throws as LineReader does, and TooLarge past limits::text_file_bytes.
std::string read_text_file(const std::string& path);

}  // namespace surefoot
