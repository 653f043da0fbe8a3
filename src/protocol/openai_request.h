// The bodies of OpenAI's /v1/chat/completions and /v1/completions, as typed requests. A field that is not known is
// refused by name.
#pragma once

#include <cstdint>

#include "base/json_fwd.h"
#include "chat/chat_request.h"

namespace surefoot::openai {

enum class Endpoint : std::uint8_t { Chat, Completion };

// What a body says about its response, and not to the model.
struct ResponseOptions {
    bool include_usage = false;
    bool echo = false;
};

// What OpenAI takes for the fields that a body leaves out.
ChatRequest defaults_for(Endpoint endpoint);

// What the body leaves out comes from `defaults`, whose messages stand in front unless the body has a system message.
ChatRequest read_chat(const Json& body, ChatRequest defaults, ResponseOptions& response);
CompletionRequest read_completion(const Json& body, GenerationOptions defaults, ResponseOptions& response);

}  // namespace surefoot::openai
