// The `input` of OpenAI's Responses API, and what `previous_response_id` puts before it, as messages.
#pragma once

#include "base/fields.h"
#include "chat/message.h"
#include "protocol/responses_store.h"
#include "protocol/responses_tools.h"

namespace surefoot::responses {

// An item may bring tools of its own, which are added to `tools`.
Messages read_input(Fields& request, Store& store, Toolbox& tools, UnknownFields* unknown);

}  // namespace surefoot::responses
