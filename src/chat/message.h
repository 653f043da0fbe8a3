// One turn of a conversation, as every protocol and the agent state it.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace surefoot {

enum class Role : std::uint8_t { System, User, Assistant, Tool };

struct TextPart {
    std::string text;
};

struct ReasoningPart {
    std::string text;
};

struct CallPart {
    std::string id;
    std::string name;
    std::string arguments;  // a JSON object, unless the reply that held it was cut off
};

struct ResultPart {
    std::string call_id;  // empty where a protocol has no ids
    std::string text;
};

struct ImagePart {
    std::shared_ptr<const std::string> bytes;  // of a file
    std::string path = "messages";             // what an error calls it: a field or a file
};

using Part = std::variant<TextPart, ReasoningPart, CallPart, ResultPart, ImagePart>;

// Reasoning and calls belong to the assistant, and results to the role Tool. There an image belongs to the result
// before it.
struct Message {
    Role role = Role::User;
    std::vector<Part> parts;
    std::string name;  // of the speaker; usually empty

    static Message of(Role role, std::string text) { return {role, {TextPart{std::move(text)}}}; }

    template <class Kind>
    std::vector<const Kind*> all() const {
        std::vector<const Kind*> found;
        for (const Part& part : parts) {
            if (const Kind* each = std::get_if<Kind>(&part)) found.push_back(each);
        }
        return found;
    }

    // The parts of one kind, each on a line of its own.
    template <class Kind = TextPart>
    std::string text() const {
        std::string joined;
        for (const Kind* part : all<Kind>()) joined.append(joined.empty() ? "" : "\n").append(part->text);
        return joined;
    }
};

using Messages = std::vector<Message>;

}  // namespace surefoot
