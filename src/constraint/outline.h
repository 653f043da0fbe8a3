// Where each value and key of a JSON text stands.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace surefoot {

struct Outline {
    std::size_t begin = 0;  // byte offsets of the value
    std::size_t end = 0;
    std::string name;           // the key or index under which its parent holds it
    std::size_t key_begin = 0;  // byte offsets of that key, quotes included
    std::size_t key_end = 0;
    std::vector<Outline> children;

    const Outline* child(std::string_view child_name) const;
    // The value at a JSON pointer, or its nearest ancestor.
    const Outline& at(std::string_view pointer) const;
};

// Nothing for a text that is not JSON or is nested past limits::json_depth. Keys may repeat.
std::optional<Outline> outline_of(std::string_view text);

// `pointer` extended by one key or index.
std::string pointer_to(std::string_view pointer, std::string_view name);
std::vector<std::string> split_pointer(std::string_view pointer);

}  // namespace surefoot
