// How a family of models writes tool calls. One row of the table in call_syntax.cpp gives the prompt, the grammar and
// the parser of a format, and is chosen only if the model's own template writes a call exactly that way.
//
//   trigger before_name NAME before_arguments ARGUMENTS after_arguments
//   (next NAME before_arguments ARGUMENTS after_arguments)* close
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/json_fwd.h"

namespace surefoot {

struct CallSyntax {
    std::string_view name;
    std::string_view trigger;  // ends the prose; if empty, a call is the whole reply
    std::string_view before_name;
    std::string_view before_arguments;
    std::string_view after_arguments;
    std::string_view next;  // empty if a reply holds one call at most
    std::string_view close;
    bool xml = false;        // <parameter=KEY> blocks in place of a JSON object
    bool short_ids = false;  // the template wants call ids of nine letters and digits
};

std::span<const CallSyntax> native_syntaxes();

// For templates that know no tools, or write them in none of the ways above. surefoot then writes the prompt itself.
const CallSyntax& generic_syntax();

// A call from its trigger to the end of its arguments.
std::string write_call_start(const CallSyntax& syntax, std::string_view name, const Json& arguments);

}  // namespace surefoot
