// Anthropic's content blocks as a conversation.
#pragma once

#include <string_view>

#include "base/fields.h"
#include "chat/message.h"
#include "chat/thinking.h"

namespace surefoot::anthropic {

// Every signature of a thought begins so. A thought that the client does not want shown follows, for the next turn.
inline constexpr std::string_view signature_mark = "surefoot:";

// Reads the fields `system` and `messages`. A system message may set the effort. `unknown` is the request's.
Messages read_messages(Fields& request, Thinking& thinking, UnknownFields* unknown);

}  // namespace surefoot::anthropic
