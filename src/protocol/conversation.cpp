#include "protocol/conversation.h"

#include <algorithm>
#include <vector>

#include "base/json.h"

namespace surefoot {

std::optional<Role> speaker_named(std::string_view name) {
    if (name == "system") return Role::System;
    if (name == "user") return Role::User;
    return name == "assistant" ? std::optional(Role::Assistant) : std::nullopt;
}

std::string arguments_in(Fields& call, std::string_view field) {
    const Json* arguments = call.find(field);
    if (arguments == nullptr) return {};
    if (arguments->is_string()) return arguments->get<std::string>();
    // The history keeps the order of spaced text, and gives any other the schema's. Keys in alphabetical order have
    // likely been through a sorted map, as in Go and Rust; otherwise they stand as the model wrote them.
    std::vector<std::string> keys;
    for (const auto& member : arguments->items()) keys.push_back(member.key());
    return std::ranges::is_sorted(keys) ? dump_compact(*arguments) : dump_spaced(*arguments);
}

void continue_last_answer(ChatRequest& request) {
    if (request.messages.empty()) return;
    const Message& last = request.messages.back();
    if (last.role != Role::Assistant || !last.all<CallPart>().empty()) return;
    request.continue_final_message = !last.text().empty();
    if (!request.continue_final_message) request.messages.pop_back();
}

}  // namespace surefoot
