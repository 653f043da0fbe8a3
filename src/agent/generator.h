// The model as one agent sees it: with that agent's prompt, tools, sampling and schema.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "agent/budget.h"
#include "agent/models.h"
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

    // Loads the profile's model. Throws for sampling that is out of range.
    Generator(const Models& models, Budget& budget, const Profile& profile, const Offers& offers);

    const std::string& model_name() const { return model_name_; }
    bool reads_images() const { return reads_images_; }
    std::size_t context() const { return context_; }
    std::size_t longest_reply() const { return base_.options.max_tokens.value_or(context()); }

    // These two put the system message and the tools in front of the messages.
    ChatRequest request(const Messages& messages, Wanted wanted) const;
    std::size_t count(const Messages& messages) const;

    // The tokens are charged to the budget.
    Generation generate(ChatRequest request, const Listener& listener, const PrefillObserver& prefill = {}) const;
    // Of each choice as the reply, among them. It generates nothing. Throws if the budget is interrupted.
    std::vector<double> probabilities(const Messages& messages, const std::vector<std::string>& choices) const;

private:
    const Models& models_;
    std::string model_;  // as the profile names it
    std::string model_name_;
    bool reads_images_ = false;
    std::size_t context_ = 0;
    Budget& budget_;
    ChatRequest base_;
};

}  // namespace surefoot::agent
