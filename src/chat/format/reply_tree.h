// Puts the parts of a format together into the tree of the replies that one request allows.
#pragma once

#include <string>
#include <vector>

#include "chat/format/reply_format.h"

namespace surefoot::format {

struct TreeTerms {
    std::vector<std::string> tools;  // the names of those that may be called
    bool required = false;           // the reply is calls and nothing else
    bool parallel = true;
    bool constrained = false;  // the text is an Answer, and not Prose
    bool thinks = false;
    bool wrapped = false;
};

// The result is resolved.
Node reply_tree(const ReplyFormat& format, const TreeTerms& terms, const Vocabulary& vocabulary);

// Where the wrapper ends in one marker and nothing else.
std::optional<Token> closing_token(const Wrapper& wrapper, const Vocabulary& vocabulary);

// The text that ends prose where `open` follows it. It may be empty.
std::string trigger_of(const Node& open, const Vocabulary& vocabulary);

}  // namespace surefoot::format
