// Anthropic's content blocks as a conversation.
#pragma once

#include <string_view>

#include "base/fields.h"
#include "chat/message.h"

namespace surefoot::anthropic {

// Every signature of a thought begins so. A thought that the client does not want shown follows, for the next turn.
inline constexpr std::string_view signature_mark = "surefoot:";

// Reads the fields `system` and `messages`. `unknown` is the request's.
Messages read_messages(Fields& request, UnknownFields* unknown);

}  // namespace surefoot::anthropic
