// The values of "format" that the validator asserts, and what the mask can do for each.
#pragma once

#include <string>
#include <string_view>

namespace surefoot::schema {

struct Format {
    std::string terminal;  // matches at least the valid JSON strings; empty if the mask does nothing
    bool exact = false;
};

// Null for an unknown format, which constrains nothing.
const Format* find_format(std::string_view name);

}  // namespace surefoot::schema
