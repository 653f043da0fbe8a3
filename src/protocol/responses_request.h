// The body of OpenAI's /v1/responses as a typed request, and that request under way.
#pragma once

#include "base/fields.h"
#include "protocol/reply_writer.h"
#include "protocol/responses_store.h"
#include "service/service.h"

namespace surefoot::responses {

// What the body leaves out comes from `defaults`. `store` must outlive the result. Throws Error, with the field at
// fault as its param.
WireExchange start(Service& service, const Json& body, Store& store, ChatRequest defaults, const Hooks& hooks = {},
                   UnknownFields* unknown = nullptr);

}  // namespace surefoot::responses
