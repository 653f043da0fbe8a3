// The differences between two texts, by the crate `similar`.
#pragma once

#include <string>
#include <string_view>

namespace surefoot {

// The hunks of a unified diff, without the lines that name the files. Both texts are UTF-8.
std::string diff_hunks(std::string_view before, std::string_view after);

}  // namespace surefoot
