// How a family of models writes a reply: a thought, then text, calls, or both. analysis.h finds it from what a template
// renders, and families.cpp adds what no template shows.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/json_fwd.h"
#include "chat/format/codec.h"
#include "chat/format/node.h"

namespace surefoot::format {

// Guide follows a thought, since it needs no mask and has a budget. The tree starts where it ends.
struct ThoughtSyntax {
    std::string open;
    std::string close;
    // White space, as the template writes it.
    std::string before_open;
    std::string inside = "\n\n";  // an empty thought
    std::string after_close = "\n\n";
};

// Markup around the text of a reply.
struct Wrapper {
    Node open;
    std::string close;
    // If not empty, the markup is optional. It stands only around prose, and only after a prompt that holds this text.
    std::string announced_by;
};

// Calls are written as: open call (separator call)* close.
struct CallSyntax {
    Node open;
    Node call;                      // holds the tool's name and its arguments
    std::optional<Node> separator;  // none if a reply holds one call at most
    Node close;
    std::shared_ptr<const ArgumentCodec> codec;

    // Nothing tells calls from prose but the way in which the whole reply begins.
    bool whole_reply = false;
    std::optional<Node> open_after_text;  // where it differs from `open`
    std::optional<Node> short_open;       // a variation, after which `close` may be missing too
    std::optional<Node> bare_open;        // a variation that counts only at the start of a reply, before a tool's name
    std::optional<Wrapper> preamble;      // around text before calls, where it differs from the reply's own
    bool blank_before = false;            // white space may come before `open`
    bool text_after = false;              // text may follow the calls
};

struct ReplyFormat {
    std::string name;
    std::optional<ThoughtSyntax> thought;
    std::optional<Wrapper> text;
    CallSyntax calls;
};

struct WrittenCall {
    std::string name;
    const Json& arguments;
    std::string id;
};

// As the model would write them.
std::string write_calls(const CallSyntax& syntax, std::span<const WrittenCall> calls);
// All the fixed text of the format, in any order.
std::string literals_of(const ReplyFormat& format);

}  // namespace surefoot::format
