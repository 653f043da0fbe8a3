// What the conversations of Anthropic and Ollama have in common, and OpenAI's do not.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/fields.h"
#include "chat/chat_request.h"

namespace surefoot {

// The system, the user or the assistant.
std::optional<Role> speaker_named(std::string_view name);

// For CallPart::arguments, from a field that holds them as an object.
std::string arguments_in(Fields& call, std::string_view field);

// A last message of the assistant's is the start of the answer, unless it has calls.
void continue_last_answer(ChatRequest& request);

}  // namespace surefoot
