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
#include "chat/service.h"

namespace surefoot::agent {

enum class Wanted : std::uint8_t { Anything, Call, Answer, Prose };

struct Generation {
    Turn reply;             // its calls are whole, valid and distinct
    bool finished = false;  // the model ended it
    Timings timings;
};

class Generator {
public:
    // Gets "text" or "reasoning", and more of it.
    using Listener = std::function<void(const char* kind, const std::string& text)>;

    // Throws for sampling that the request parser refuses.
    Generator(Service& service, Budget& budget, const Profile& profile, const Offers& offers);

    std::size_t context() const { return service_.engine().context_length(); }
    std::size_t longest_reply() const { return base_.at("max_tokens").get<std::size_t>(); }

    // Puts the system message in front.
    Json with_system(Json messages) const;
    // The tokens of the prompt for these messages, with the system message and the tools.
    std::size_t count(Json messages) const;

    // `messages` have their system message. `sampling` overrides the agent's. The tokens are charged to the budget.
    Generation generate(Json messages, Wanted wanted, const Json& sampling, const Listener& listener) const;

private:
    Json request(Json messages, Wanted wanted) const;

    Service& service_;
    Budget& budget_;
    std::string system_;
    Json schema_;
    Json base_;
};

}  // namespace surefoot::agent
