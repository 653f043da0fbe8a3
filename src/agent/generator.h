// The model as one agent sees it: with that agent's prompt, tools, sampling and schema.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>

#include "agent/budget.h"
#include "agent/profile.h"
#include "agent/toolbox.h"
#include "agent/transcript.h"
#include "service/service.h"

namespace surefoot::agent {

enum class Wanted : std::uint8_t { Anything, Call, Answer, Prose };

struct Generation {
    Turn reply;             // its calls are whole, valid and distinct
    bool finished = false;  // the model ended it
    Timings timings;
    std::optional<Cut> cut;
};

class Generator {
public:
    // Gets "text" or "reasoning", and more of it.
    using Listener = std::function<void(const char* kind, const std::string& text)>;

    // Throws for sampling that is out of range.
    Generator(Service& service, Budget& budget, const Profile& profile, const Offers& offers);

    std::size_t context() const { return service_.engine().context_length(); }
    std::size_t longest_reply() const { return base_.options.max_tokens.value_or(context()); }

    // These two put the system message and the tools in front of the messages.
    ChatRequest request(const Messages& messages, Wanted wanted) const;
    std::size_t count(const Messages& messages) const;

    // The tokens are charged to the budget.
    Generation generate(ChatRequest request, const Listener& listener) const;

private:
    Service& service_;
    Budget& budget_;
    ChatRequest base_;
};

}  // namespace surefoot::agent
