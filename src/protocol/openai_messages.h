// OpenAI's messages, both ways. An agent's hooks see and amend a conversation in this form too.
#pragma once

#include "base/fields.h"
#include "chat/message.h"

namespace surefoot::openai {

// Reads the field `messages`.
Messages read_messages(Fields& request);

Json json_of(const Messages& messages);
Json json_of(const CallPart& call);

}  // namespace surefoot::openai
