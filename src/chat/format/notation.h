// Writes a value in a notation, and reads it back as JSON.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "base/json_fwd.h"
#include "chat/format/codec.h"

namespace surefoot::format {

std::string write_value(const Json& value, const Notation& notation);

// Whether the delimited notation can write this key without quotes.
bool is_bare_key(std::string_view key);

// A JSON string without its closing quote.
std::string open_json_string(std::string_view text);

struct ValueRead {
    std::string json;  // more of the reply only appends to it
    std::size_t end = 0;
    bool complete = false;
};

// Takes any text; only what the notation's grammar allows gives valid JSON. `quote` is empty unless it is delimited.
ValueRead read_value(const MarkedText& reply, std::size_t at, const FixedText& quote);

}  // namespace surefoot::format
