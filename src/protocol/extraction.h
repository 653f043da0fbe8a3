// Extraction and schema checks as JSON, for the server's routes and the libraries. docs/extract.md has the shapes.
#pragma once

#include <string>

#include "base/fields.h"
#include "chat/chat_request.h"

namespace surefoot {

// Reads `schema`, `system`, and the fields for sampling and evidence into `request`.
void read_extraction_options(Fields& fields, ChatRequest& request);

// The response of /v1/check.
Json check_response(Fields& body);

}  // namespace surefoot
