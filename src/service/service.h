// A loaded model that answers typed requests: what every front end stands on. Safe to share between threads.
#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "chat/chat_request.h"
#include "chat/request_compiler.h"
#include "engine/engine.h"
#include "service/exchange.h"

namespace surefoot {

class Service {
public:
    // `system`, unless it is empty, is the system message of conversations that have none.
    Service(std::unique_ptr<Engine> engine, std::string name, const TemplateSources& templates, std::string system = {},
            Attachments attachments = {});

    // Both throw Error, with the path of what is at fault, and Busy when the engine's queue is full.
    Exchange start(const ChatRequest& request, const Hooks& hooks = {});
    Exchange start(const CompletionRequest& request, const Hooks& hooks = {});
    // The two halves of that, for a caller that changes the engine's requests in between.
    CompiledRequest compile(const ChatRequest& request) const;
    Exchange start(CompiledRequest compiled, const Hooks& hooks = {}) { return {*engine_, std::move(compiled), hooks}; }

    // The tokens in the prompt, which need not fit; the most that a size holds if it is far too long.
    std::size_t prompt_length(const ChatRequest& request) const;

    const std::string& name() const { return name_; }
    bool reads_images() const { return compiler_.attachments().lay_out_image != nullptr; }
    const Engine& engine() const { return *engine_; }
    const RequestCompiler& compiler() const { return compiler_; }

private:
    std::unique_ptr<Engine> engine_;
    std::string name_;
    std::string system_;
    RequestCompiler compiler_;
};

}  // namespace surefoot
