// The fields that both kinds of request share: how to sample, when to stop, and what to enforce.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "chat/fields.h"
#include "constraint/schema.h"
#include "engine/request.h"
#include "model/vocabulary.h"

namespace surefoot {

// Fills in the sampling, the limits and the use of the cache. Without a seed it draws one.
void read_options(Fields& fields, const Vocabulary& vocabulary, Request& request);

struct Constraint {
    std::string path;  // the field that asked for it
    std::string lark;
    std::optional<Schema> schema;
    std::vector<std::string> keys;
};

// Reads `response_format`, vLLM's `structured_outputs`, and llama-server's `grammar` and `json_schema`. Two at once are
// an error.
std::optional<Constraint> read_constraint(Fields& fields);

}  // namespace surefoot
