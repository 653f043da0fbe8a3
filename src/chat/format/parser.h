// Reads a reply, or the beginning of one, by its tree.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "chat/format/codec.h"
#include "chat/format/node.h"

namespace surefoot::format {

struct Call {
    std::size_t tool = 0;
    std::string id;  // the model's own, where the format has it before the arguments
    Arguments arguments;
};

// More of the reply only appends to the text and to the calls.
struct Turn {
    std::string text;
    std::size_t text_begin = 0;  // in the reply
    std::vector<Call> calls;
    bool malformed = false;  // no reply of this tree begins so
};

// Takes any text. Until it is `finished`, what may yet become markup is left out. `tree` comes from resolve().
Turn parse(const Node& tree, std::span<const ArgumentReader* const> readers, const MarkedText& reply, bool finished);

}  // namespace surefoot::format
