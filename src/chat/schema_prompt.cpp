#include "chat/schema_prompt.h"

#include <algorithm>
#include <optional>

#include "base/error.h"

namespace surefoot {

std::string schema_instruction(const Schema& schema, Detail detail, bool beside_tools) {
    const std::string& description = schema.description(detail);
    if (description.empty()) return {};
    return (beside_tools ? "Give your final answer as " : "Answer with ") + description;
}

Messages with_instruction(Messages messages, const std::string& instruction) {
    if (instruction.empty()) return messages;
    if (messages.empty() || messages[0].role != Role::System) messages.insert(messages.begin(), {.role = Role::System});
    const std::string before = messages[0].text();
    messages[0].parts = {TextPart{before + (before.empty() ? "" : "\n\n") + instruction}};
    return messages;
}

Prompt prompt_describing(const Schema& schema, bool beside_tools, std::size_t context_length, std::size_t max_tokens,
                         const std::function<Prompt(const std::string& instruction)>& prompt_with) {
    // The answer keeps this many tokens if it has them, and at least half of its room.
    const std::size_t usual_answer = std::min<std::size_t>(max_tokens, 512);
    const auto room_after = [&](const Prompt& prompt) {
        return context_length - std::min(context_length, prompt.size());
    };
    std::optional<std::size_t> needed;
    for (const Detail detail : {Detail::Full, Detail::Types, Detail::Names}) {
        const std::string instruction = schema_instruction(schema, detail, beside_tools);
        if (instruction.empty()) continue;
        Prompt prompt;
        try {
            prompt = prompt_with(instruction);
        } catch (const Error& error) {
            if (error.code() != ErrorCode::ContextOverflow) throw;
            continue;
        }
        // A text has no more tokens than bytes, which mostly spares rendering the prompt again.
        if (room_after(prompt) >= std::max(usual_answer, instruction.size())) return prompt;
        if (!needed) {
            const std::size_t room = room_after(prompt_with(""));
            needed = std::max({std::min(usual_answer, room), std::min(max_tokens, room / 2), std::size_t{1}});
        }
        if (room_after(prompt) >= *needed) return prompt;
    }
    return prompt_with("");
}

}  // namespace surefoot
