// Guessing which word a misspelled one was meant to be.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace surefoot {

// The known word that is fewest edits away, ignoring case and the signs _ - $ and space. Empty if none is near.
std::string nearest_word(std::string_view word, const std::vector<std::string>& known);

}  // namespace surefoot
