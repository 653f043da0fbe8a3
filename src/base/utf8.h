// UTF-8 checks and repair, for whole texts and for streams.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace surefoot {

// The length of the longest prefix that is whole, valid UTF-8.
std::size_t valid_utf8_prefix(std::string_view bytes);

// Replaces each maximal invalid sequence with U+FFFD, as the Unicode standard recommends.
std::string to_valid_utf8(std::string_view bytes);

void append_utf8(std::string& out, char32_t code_point);

// "line 3, column 7" for a byte offset. Both count from one, and columns count characters.
std::string line_and_column(std::string_view text, std::size_t offset);

// Turns arbitrary pieces of a byte stream into valid UTF-8. The result does not depend on where the pieces are cut.
class Utf8Stream {
public:
    // Holds back a character that is still incomplete.
    std::string push(std::string_view bytes);
    std::string finish();

private:
    std::string pending_;
};

}  // namespace surefoot
