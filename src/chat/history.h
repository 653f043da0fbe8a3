// A conversation in the one shape that templates are given, whichever protocol it came by.
//
// Each message is a JSON object with a role and a string as content. An assistant's may have `reasoning_content` and
// `tool_calls`, whose arguments are objects, and a tool's has `tool_call_id` and `name`.
#pragma once

#include <span>

#include "base/json_fwd.h"
#include "chat/message.h"
#include "chat/tools.h"

namespace surefoot {

// Results stand in the order of their calls, since many templates show no ids. Arguments that a client has spelled
// anew get the order in which the prompt shows them, which is likeliest to be the model's and so to hit the cache.
Json history_of(std::span<const Message> messages, const Tools& tools);

}  // namespace surefoot
