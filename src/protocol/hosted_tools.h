// Tools that a provider runs on its own machines, such as web search. Here they are left out of the request, and named.
#pragma once

#include <vector>

#include "base/fields.h"

namespace surefoot::openai {

// For an entry of `tools`, or a choice among them. A misspelled type is no hosted tool, but an error.
bool is_hosted(Fields& entry);
Error hosted_error(Fields& entry);
// Names it as PATH.TYPE, or throws where unknown fields are refused.
void leave_out(Fields& entry, UnknownFields* unknown);

// The entries of `tools` that are not hosted. Throws if there are only others, and `tool_choice` requires a call.
std::vector<Fields> own_tools(Fields& request, UnknownFields* unknown);

}  // namespace surefoot::openai
