// Results go to standard output, and everything else to standard error.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "base/phrase.h"

namespace surefoot::cli {

// Flushes. Throws Io if the text cannot be written, as on a full disk.
void print_result(std::string_view text);
void print_note(std::string_view text);

// Text from a model or a tool, with the characters spelled out that could move the cursor or reorder what is shown.
std::string printable(std::string_view text);
// The same on one line of at most `characters`, and then an ellipsis.
std::string one_line(std::string_view text, std::size_t characters);

// Printable, and in colour if the descriptor is a terminal that wants it.
std::string coloured_diff(std::string_view diff, int descriptor);
// Quoted if a shell would need that.
std::string shell_word(std::string_view text);

// The flags for the engine's settings, which an error or a warning may mention.
const Wording& flag_wording();

// Sends the library's warnings to standard error; with `verbose`, llama.cpp's log too.
void show_log(bool verbose);

}  // namespace surefoot::cli
