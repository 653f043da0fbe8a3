// What ties an answer under a schema to the conversation that it is drawn from.
#pragma once

#include <memory>
#include <vector>

#include "chat/message.h"
#include "chat/options.h"
#include "constraint/schema.h"
#include "engine/json_rules.h"

namespace surefoot {

// One for each message. What users wrote and what tools returned can be quoted.
std::vector<SourceText::Message> source_of(const Messages& messages);

// Throws Unsupported for a switch that is on and could have no effect.
void require_fitting_switches(const GenerationOptions& options, bool may_call, bool has_text);

// `schema` is the options' constraint. `source` may be null.
JsonRules json_rules_of(const GenerationOptions& options, const Schema& schema,
                        std::shared_ptr<const SourceText> source);

}  // namespace surefoot
