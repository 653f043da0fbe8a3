// Results go to standard output, and everything else to standard error.
#pragma once

#include <string_view>

namespace surefoot::cli {

// Flushes. Throws Io if the text cannot be written, as on a full disk.
void print_result(std::string_view text);
void print_note(std::string_view text);

// Sends the library's warnings to standard error; with `verbose`, llama.cpp's log too.
void show_log(bool verbose);

}  // namespace surefoot::cli
