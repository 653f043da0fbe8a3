// A loaded model that answers OpenAI's requests: what the command line and the server both stand on. Safe to share
// between threads.
#pragma once

#include <memory>
#include <string>
#include <utility>

#include "base/json_fwd.h"
#include "chat/query.h"
#include "chat/reply.h"
#include "engine/engine.h"

namespace surefoot {

// One request under way. Destroying it cancels the request.
struct Exchange {
    Ticket ticket;
    Reply reply;
    std::size_t prompt_length = 0;  // of the first choice, in tokens

    // Takes in every update. Throws what made a choice fail.
    void wait();
};

class Service {
public:
    Service(std::unique_ptr<Engine> engine, std::string name, const TemplateSources& templates);

    // Throws Error, with the field at fault as its param.
    Exchange start(Endpoint endpoint, const Json& body, const Hooks& hooks = {});

    // The tokens in the prompt of a chat request, which need not fit; the most that a size holds if it is far too long.
    std::size_t prompt_length(const Json& body) const;

    const std::string& name() const { return name_; }
    const Engine& engine() const { return *engine_; }
    const QueryParser& parser() const { return parser_; }

private:
    std::unique_ptr<Engine> engine_;
    std::string name_;
    QueryParser parser_;
};

}  // namespace surefoot
