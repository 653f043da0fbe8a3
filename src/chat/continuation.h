// A reply that goes on from the assistant's last message. The template renders the whole conversation, and the prompt
// is cut where that message's text ends, so whatever the template writes in front of an answer is there.
#pragma once

#include <string>

#include "base/json_fwd.h"
#include "chat/chat_request.h"

namespace surefoot {

// Puts a mark after the text of the last message of `history`. Throws for a request that cannot be continued.
void mark_continuation(const ChatRequest& request, Json& history);

// Cuts the rendered prompt at the mark. Throws if the template has left it out.
void cut_at_continuation(std::string& prompt);

}  // namespace surefoot
