// Shows the model the schema that its answer must follow.
#pragma once

#include <cstddef>
#include <functional>
#include <string>

#include "chat/message.h"
#include "constraint/schema.h"
#include "engine/prompt.h"

namespace surefoot {

// A sentence and a list of fields, or nothing. With `beside_tools`, the model may also call a tool first.
std::string schema_instruction(const Schema& schema, Detail detail, bool beside_tools);

// Adds the text to the leading system message, where the prefix cache keeps it from one document to the next.
Messages with_instruction(Messages messages, const std::string& instruction);

// The prompt with the fullest instruction that leaves room for the answer, or with none. `prompt_with` renders one.
Prompt prompt_describing(const Schema& schema, bool beside_tools, std::size_t context_length, std::size_t max_tokens,
                         const std::function<Prompt(const std::string& instruction)>& prompt_with);

}  // namespace surefoot
