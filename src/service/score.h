// How likely the model finds a given text, and each of some given answers.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "service/service.h"

namespace surefoot {

// Called ten times a second with the tokens or choices that are done, and all of them. It throws to end the work.
using ScoreObserver = std::function<void(std::size_t done, std::size_t total)>;

struct TextScore {
    // All but the first, which nothing precedes. That is the BOS token if the model has one.
    std::vector<Generated> tokens;

    double logprob() const;
    double perplexity() const;
};

// The spelling of a control token stays text. A text that the context cannot hold is read in windows that overlap by
// half. Of the options, only the adapter counts. Throws Error.
TextScore score_text(Service& service, std::string_view text, const GenerationOptions& options,
                     const ScoreObserver& observer = {});

struct ChoiceScore {
    std::string choice;
    double logprob = 0;      // that the answer begins with it, and not with a longer one of the choices
    double probability = 0;  // among the choices
};

// In the order given. After a chat's messages the model does not think first. Throws Error.
std::vector<ChoiceScore> score_choices(Service& service, std::variant<ChatRequest, CompletionRequest> request,
                                       const std::vector<std::string>& choices, const ScoreObserver& observer = {});

}  // namespace surefoot
