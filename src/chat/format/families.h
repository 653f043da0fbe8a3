// What is known of model families beyond what their templates show.
#pragma once

#include <span>
#include <string_view>

#include "chat/format/reply_format.h"

namespace surefoot::format {

struct Family {
    std::string_view name;
    // Text by which the family is known: in a call as its template writes one or, if the template writes none, in a
    // prompt with tools.
    std::string_view sign;
    // Sets what the template does not show. Null where analysis finds it all, and the row only gives the name.
    void (*describe)(ReplyFormat& format) = nullptr;
};

// The first that fits is taken.
std::span<const Family> families();

// For templates that mention a thought's markers, but show no thought.
std::span<const ThoughtSyntax> known_thoughts();

// Markers that hand the turn to a tool. Most vocabularies say so themselves.
std::span<const std::string_view> known_turn_ends();

// For templates that know no tools, or write them in a way that is not understood.
CallSyntax generic_calls();

}  // namespace surefoot::format
