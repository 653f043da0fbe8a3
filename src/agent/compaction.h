// Keeps a conversation inside the context, by real token counts. It cuts results first and summarises after that. The
// task stays word for word, and a call goes only together with its result.
#pragma once

#include <optional>
#include <string>

#include "agent/budget.h"
#include "agent/generator.h"
#include "agent/transcript.h"

namespace surefoot::agent {

// Throws ContextOverflow for a task that leaves no room for a reply, whatever else is removed.
void require_room(const Generator& generator, const std::string& task);

// The entry that makes room for the next reply; nothing if there is room, or if the budget ends before a summary does.
// With `utmost`, it frees all that it can.
std::optional<Entry> make_room(const Generator& generator, const Budget& budget, const Transcript& transcript,
                               bool utmost);

}  // namespace surefoot::agent
