// The bodies of OpenAI's /v1/chat/completions and /v1/completions, as typed requests.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "base/fields.h"
#include "base/json_fwd.h"
#include "chat/chat_request.h"

namespace surefoot::openai {

enum class Endpoint : std::uint8_t { Chat, Completion };

// What a body says about its response, and not to the model.
struct ResponseOptions {
    bool include_usage = false;
    bool echo = false;
    bool prompt_logprobs = false;  // in vLLM's form
    bool trace = false;            // each token's origin
};

// What OpenAI takes for the fields that a body leaves out.
ChatRequest defaults_for(Endpoint endpoint);

// What the body leaves out comes from `defaults`, whose messages stand in front unless the body has a system message.
// `unknown` is as for Fields.
ChatRequest read_chat(const Json& body, ChatRequest defaults, ResponseOptions& response,
                      UnknownFields* unknown = nullptr);
CompletionRequest read_completion(const Json& body, GenerationOptions defaults, ResponseOptions& response,
                                  UnknownFields* unknown = nullptr);

// These are the same in the Responses API: the fields that change nothing, the options, and `stream`.
void read_shared_fields(Fields& fields, GenerationOptions& options);
// `tool_choice` where it is absent or a word, with `parallel_tool_calls`. Nothing where it is an object.
std::optional<ToolChoice> read_tool_mode(Fields& request);
// The `mode` and `tools` of a choice of the type allowed_tools. `read_one` is not given the hosted ones.
ToolChoice read_allowed_tools(Fields& request, Fields& list,
                              const std::function<ToolChoice::Allowed(Fields&)>& read_one);

}  // namespace surefoot::openai
