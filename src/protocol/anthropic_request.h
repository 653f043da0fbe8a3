// The body of Anthropic's /v1/messages as a typed request.
#pragma once

#include <set>
#include <string>

#include "base/fields.h"
#include "chat/chat_request.h"

namespace surefoot::anthropic {

// What a body says about its response, and not to the model.
struct ResponseOptions {
    bool omit_thinking = false;
    std::set<std::string> eager_tools;  // whose input is streamed before it is known to be whole and valid
};

// What Anthropic takes for the fields that a body leaves out.
ChatRequest defaults();

// `request` has the defaults, and `unknown` is as for Fields.
ChatRequest read_request(const Json& body, ChatRequest request, ResponseOptions& response, UnknownFields* unknown);

}  // namespace surefoot::anthropic
