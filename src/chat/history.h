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

// Results stand in the order of their calls, since many templates show no ids. Arguments stand in the order of their
// schema, so that a call renders as the model wrote it and the cache is hit, however the client spelled it.
Json history_of(std::span<const Message> messages, const Tools& tools);

}  // namespace surefoot
