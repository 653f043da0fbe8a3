// The rewrites that make a conversation, in the shape that history.h gives it, fit a template.
#pragma once

#include "base/json_fwd.h"
#include "chat/format/reply_format.h"

namespace surefoot {

// For templates that do not show them, each of these three writes its part into plain messages. `tools` is a list as
// templates get it.
Json with_tools_as_text(Json messages, const Json& tools, const format::CallSyntax& syntax);
Json with_calls_as_text(Json messages, const format::CallSyntax& syntax);
Json with_results_as_text(const Json& messages, bool may_call);

// A thought at the start of an assistant's text becomes its reasoning.
Json with_thoughts_apart(Json messages, const format::ThoughtSyntax& thought);

// For a template that has no field for one: the markers of such a thought lose their shields.
Json with_thoughts_marked(Json shielded, const format::ThoughtSyntax& thought, const Vocabulary& vocabulary);

// One message for each call, each followed by its result.
Json with_single_calls(const Json& messages);

// Call ids of nine letters and digits.
Json with_short_ids(Json messages);
// Call ids of the form functions.NAME:NUMBER.
Json with_named_ids(Json messages);

// System messages become a user's, except the leading ones if `keep_leading`. Neighbours of one role are joined.
Json with_alternating_roles(const Json& messages, bool keep_leading);
// An assistant's message with this text stands wherever a user's follows a result.
Json with_results_answered(const Json& messages, const char* text);

}  // namespace surefoot
