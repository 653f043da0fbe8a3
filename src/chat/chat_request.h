// What a front end asks of a model: the next turn of a conversation, or the continuation of a raw prompt.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/json.h"
#include "base/token.h"
#include "chat/message.h"
#include "chat/options.h"
#include "chat/thinking.h"

namespace surefoot {

class TextGrammar;

struct ToolDefinition {
    std::string name;
    std::string description;
    Json parameters;             // a JSON Schema for an object, or null for a tool without arguments
    std::string path = "tools";  // errors name PATH.name and PATH.parameters
    // For a tool whose one parameter is a required string: the grammar of that string.
    std::shared_ptr<const TextGrammar> grammar;
};

struct ToolChoice {
    enum class Mode : std::uint8_t {
        Auto,
        Required,  // the reply is calls and nothing else
        None,      // the model is not shown the tools
    };
    struct Allowed {
        std::string name;
        std::string path = "tool_choice";
    };

    Mode mode = Mode::Auto;
    // Only these may be called, which may be none. The prompt still lists all, so it stays in the cache.
    std::optional<std::vector<Allowed>> allowed;
    bool parallel = true;
};

struct ChatRequest {
    Messages messages;
    bool continue_final_message = false;  // the reply goes on from the last message, which is the assistant's
    std::vector<ToolDefinition> tools;
    ToolChoice tool_choice;
    Thinking thinking;
    Json template_variables = Json::object();
    GenerationOptions options;
};

struct CompletionRequest {
    // In a text, the spelling of a control token is that token. The choices of the first prompt come first.
    std::vector<std::variant<std::string, Tokens>> prompts;
    GenerationOptions options;
};

}  // namespace surefoot
