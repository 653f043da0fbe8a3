// The bodies of Ollama's /api/chat and /api/generate as typed requests.
#pragma once

#include <cstdint>
#include <variant>

#include "base/fields.h"
#include "chat/chat_request.h"

namespace surefoot::ollama {

enum class Endpoint : std::uint8_t { Chat, Generate };

// What Ollama takes for the fields that a body leaves out.
ChatRequest defaults();

// A body with nothing to answer asks that the model be loaded or, with a `keep_alive` of zero, unloaded.
enum class Purpose : std::uint8_t { Answer, Load, Unload };
Purpose purpose_of(Endpoint endpoint, const Json& body, UnknownFields* unknown);

// `request` has the defaults, and `unknown` is as for Fields. A raw prompt is a completion.
std::variant<ChatRequest, CompletionRequest> read_request(Endpoint endpoint, const Json& body, ChatRequest request,
                                                          UnknownFields* unknown);

}  // namespace surefoot::ollama
