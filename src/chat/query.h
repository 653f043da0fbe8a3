// The one parser of requests. Every front end writes OpenAI's JSON and gets typed requests for the engine from here.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/json_fwd.h"
#include "chat/call_format.h"
#include "chat/chat_template.h"
#include "constraint/matcher.h"
#include "engine/request.h"

namespace surefoot {

enum class Endpoint : std::uint8_t { Chat, Completion };

// What the response needs to know of its request.
struct ReplyShape {
    Endpoint endpoint = Endpoint::Chat;
    bool stream = false;
    bool include_usage = false;
    bool logprobs = false;
    bool constrained = false;
    std::size_t choices_per_prompt = 1;
    std::vector<std::string> echoes;  // for each choice, the text that it starts with
    std::shared_ptr<const CallFormat> calls;
};

struct Query {
    std::vector<Request> requests;  // one for each choice
    ReplyShape shape;
};

struct TemplateSources {
    std::string chat;
    std::string tool_use;  // some models have a second template for requests with tools
};

// Safe to share between threads. It compiles constraints on the caller's thread, so the engine never waits for one.
class QueryParser {
public:
    QueryParser(std::shared_ptr<const Vocabulary> vocabulary, const TemplateSources& templates,
                std::size_t context_length);

    // Throws Error, with the field at fault as its param.
    Query parse(Endpoint endpoint, const Json& body) const;
    // A request without a prompt, from only the fields for sampling, stopping and constraints.
    Request parse_options(const Json& options) const;
    // Throws ContextOverflow for a prompt that cannot fit, before the template and the tokenizer spend seconds on it.
    void require_room(std::size_t bytes) const;

private:
    std::vector<Request> read_chat(Fields& fields, const Tools& tools, Request request) const;
    std::vector<Request> read_completion(Fields& fields, Request request, ReplyShape& shape) const;
    void constrain(Fields& fields, const Tools& tools, Request& request, ReplyShape& shape) const;
    const ChatTemplate& template_for(const Tools& tools) const;
    Tokens encode(const std::string& prompt) const;

    std::shared_ptr<const Vocabulary> vocabulary_;
    std::size_t context_length_;
    std::size_t longest_piece_ = 1;
    GrammarCompiler compiler_;
    std::optional<ChatTemplate> chat_;
    std::optional<ChatTemplate> tool_use_;
    std::string template_fault_;  // completions work even when the template does not
};

}  // namespace surefoot
