// A conversation in the one shape that templates are given, and the rewrites that make it fit a strict template.
//
// Each message is a JSON object with a role and a string as content. An assistant's may have `reasoning_content` and
// `tool_calls`, whose arguments are objects, and a tool's has `tool_call_id` and `name`.
#pragma once

#include "base/json_fwd.h"
#include "chat/call_syntax.h"
#include "chat/fields.h"
#include "chat/tools.h"

namespace surefoot {

// Reads `messages`. Arguments get their declared order back, so that a call renders as the model wrote it and the cache
// is hit, however the client spelled it.
Json read_messages(Fields& request, const Tools& tools);

// Writes the tools, the calls and the results into plain messages.
Json with_tools_as_text(const Json& messages, const Tools& tools, const CallSyntax& syntax);

// One message for each call, each followed by its result.
Json with_single_calls(const Json& messages);

// Call ids of nine letters and digits.
Json with_short_ids(const Json& messages);

// System messages become a user's, except the leading ones if `keep_leading`. Neighbours of one role are joined.
Json with_alternating_roles(const Json& messages, bool keep_leading);

}  // namespace surefoot
