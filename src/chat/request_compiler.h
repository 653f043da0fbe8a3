// The one place where a typed request becomes the engine's: it renders the prompt and compiles the constraint.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "chat/call_format.h"
#include "chat/chat_request.h"
#include "chat/chat_template.h"
#include "constraint/matcher.h"
#include "engine/request.h"

namespace surefoot {

struct CompiledRequest {
    std::vector<Request> requests;  // one for each choice
    std::size_t choices_per_prompt = 1;
    std::shared_ptr<const CallFormat> calls;  // null where no tool may be called
};

struct TemplateSources {
    std::string chat;
    std::string tool_use;  // some models have a second template for requests with tools
};

// Safe to share between threads. It works on the caller's thread, so the engine never waits for a grammar. Each
// function throws Error, with the path of what is at fault.
class RequestCompiler {
public:
    RequestCompiler(std::shared_ptr<const Vocabulary> vocabulary, const TemplateSources& templates,
                    std::size_t context_length);

    CompiledRequest compile(const ChatRequest& chat) const;
    CompiledRequest compile(const CompletionRequest& completion) const;
    // A request without a prompt.
    Request compile(const GenerationOptions& options) const;

    // Throws ContextOverflow for a prompt that cannot fit, before the template and the tokenizer spend seconds on it.
    void require_room(std::size_t bytes) const;

private:
    Request unconstrained(const GenerationOptions& options) const;
    struct Constrained {
        std::shared_ptr<const CallFormat> calls;
        std::optional<Schema> answer;
    };
    // `source` is null where there is no text.
    Constrained constrain(const GenerationOptions& options, const Tools& tools,
                          const std::vector<SourceText::Message>* source, Request& request) const;
    void write_prompt(const ChatRequest& chat, const std::string& instruction, const Tools& tools,
                      Request& request) const;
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
