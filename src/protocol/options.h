// Options as JSON fields, under OpenAI's names and those that vLLM and llama-server added. Requests, the libraries'
// sequences and agents' files all spell them so. Each function changes only what the fields mention.
#pragma once

#include "base/fields.h"
#include "chat/options.h"
#include "chat/thinking.h"

namespace surefoot {

// How to sample, when to stop, and what to enforce. Two constraints at once are an error.
void read_options(Fields& fields, GenerationOptions& options);

void read_adapter(Fields& fields, GenerationOptions& options);
void read_thinking(Fields& fields, Thinking& thinking);

// For protocols that have other names for these. `option` is one of number_options().
void read_number(Fields& fields, std::string_view field, std::string_view option, GenerationOptions& options);
// The schema may be given as JSON text.
Constraint schema_at(const Json& given, const std::string& path);
Error two_constraints(const Constraint& first, const Constraint& second);
// Throws if there is one already.
void add_constraint(GenerationOptions& options, Constraint constraint);

}  // namespace surefoot
