// The rewrites that make a conversation, in the shape that history.h gives it, fit a strict template.
#pragma once

#include "base/json_fwd.h"
#include "chat/call_syntax.h"
#include "chat/tools.h"

namespace surefoot {

// Writes the tools, the calls and the results into plain messages.
Json with_tools_as_text(const Json& messages, const Tools& tools, const CallSyntax& syntax);

// One message for each call, each followed by its result.
Json with_single_calls(const Json& messages);

// Call ids of nine letters and digits.
Json with_short_ids(const Json& messages);

// System messages become a user's, except the leading ones if `keep_leading`. Neighbours of one role are joined.
Json with_alternating_roles(const Json& messages, bool keep_leading);

}  // namespace surefoot
