// Compares and cuts a format's text without cutting through a word, a tag or a marker.
#pragma once

#include <cstddef>
#include <string_view>

#include "model/vocabulary.h"

namespace surefoot::format {

// Each is the size of what starts the text, or zero.
// Letters, digits, underscores and whatever is not ASCII.
std::size_t word_size(std::string_view text);
// A marker, or something that looks like one, such as </tool_call> or [ARGS].
std::size_t tag_size(std::string_view text, const Vocabulary& vocabulary);
// A tag, a word, or else one byte.
std::size_t atom_size(std::string_view text, const Vocabulary& vocabulary);

// In bytes, of whole atoms.
std::size_t common_start(std::string_view a, std::string_view b, const Vocabulary& vocabulary);
std::size_t common_end(std::string_view a, std::string_view b, const Vocabulary& vocabulary);

}  // namespace surefoot::format
