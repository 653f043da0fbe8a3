// The one place where a typed request becomes the engine's: it renders the prompt and compiles the constraint.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "chat/chat_request.h"
#include "chat/chat_template.h"
#include "chat/format/reply_plan.h"
#include "chat/images.h"
#include "constraint/matcher.h"
#include "engine/request.h"

namespace surefoot {

struct CompiledRequest {
    std::vector<Request> requests;  // one for each choice
    std::size_t choices_per_prompt = 1;
    bool constrained = false;                       // by the request, and not only by the model's format
    std::shared_ptr<const format::ReplyPlan> plan;  // null where the whole answer is text
};

struct TemplateSources {
    std::string chat;
    std::string tool_use;  // some models have a second template for requests with tools
};

// What was loaded with a model.
struct Attachments {
    LayOutImage lay_out_image;          // empty for a model that reads only text
    std::vector<std::string> adapters;  // their names, in the decoder's order
};

// Safe to share between threads. It works on the caller's thread, so the engine never waits for a grammar. Each
// function throws Error, with the path of what is at fault.
class RequestCompiler {
public:
    RequestCompiler(std::shared_ptr<const Vocabulary> vocabulary, const TemplateSources& templates,
                    std::size_t context_length, Attachments attachments = {});

    const Attachments& attachments() const { return attachments_; }

    CompiledRequest compile(const ChatRequest& chat) const;
    CompiledRequest compile(const CompletionRequest& completion) const;
    // A request without a prompt.
    Request compile(const GenerationOptions& options) const;

    // Throws ContextOverflow for a prompt that cannot fit, before the template and the tokenizer spend seconds on it.
    void require_room(std::size_t bytes) const;

private:
    // A template, and a compiler for grammars in which its markers are control tokens.
    struct Chat {
        Chat(const std::string& source, const std::shared_ptr<const Vocabulary>& vocabulary)
            : chat(source, vocabulary), compiler(chat.vocabulary()) {}

        ChatTemplate chat;
        GrammarCompiler compiler;
    };

    Request unconstrained(const GenerationOptions& options) const;
    // For an answer that is all under the rule, if there is one.
    void constrain(const GenerationOptions& options, const format::ReplyTerms& terms, Request& request) const;
    // For a reply in the model's format. Returns the plan to read it by, unless all of it is text.
    std::shared_ptr<const format::ReplyPlan> constrain(const GenerationOptions& options, const Tools& tools,
                                                       const format::ReplyTerms& terms, Request& request) const;
    // Returns the prompt's text.
    std::string write_prompt(const ChatRequest& chat, const MarkedImages& images, const std::string& instruction,
                             const Tools& tools, Request& request) const;
    const Chat& template_for(const Tools& tools) const;
    AdapterId adapter_named(const std::string& name) const;

    std::shared_ptr<const Vocabulary> vocabulary_;
    std::size_t context_length_;
    Attachments attachments_;
    std::size_t longest_piece_ = 1;
    GrammarCompiler compiler_;
    std::optional<Chat> chat_;
    std::optional<Chat> tool_use_;
    std::string template_fault_;  // completions work even when the template does not
};

}  // namespace surefoot
