// One generation, as every front end asks for it. Immutable once submitted.
#pragma once

#include <cstddef>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "constraint/guide.h"
#include "constraint/matcher.h"
#include "constraint/schema.h"
#include "engine/json_rules.h"
#include "engine/prompt.h"
#include "sampling/sampling.h"
#include "speculative/hints.h"

namespace surefoot {

// Asks for the log-probability of each token of the prompt from one on, which lies after its images.
struct PromptScoring {
    std::size_t from = 0;
    std::size_t alternatives = 0;
};

struct Request {
    Prompt prompt;
    bool use_cache = true;

    Sampling sampling;
    std::size_t max_tokens = std::numeric_limits<std::size_t>::max();  // the context is a limit too
    std::vector<std::string> stop;                                     // searched for in the answer, not the reasoning
    std::optional<std::size_t> logprobs;                               // with this many alternatives
    std::optional<PromptScoring> scoring;                              // with it, max_tokens may be zero

    std::optional<Reasoning> reasoning;
    std::shared_ptr<const Matcher> grammar;  // at its start
    Wrapping wrapping;
    // Judges a finished answer on what the grammar cannot enforce.
    std::function<std::optional<Violation>(const AnswerView& answer)> check;
    std::optional<JsonRules> json;  // where the answer is one JSON value
    bool stop_loops = false;

    bool stream = false;
    // How many bytes of an unfinished answer may be streamed, since check() will not ask to change them. By default
    // all.
    std::function<std::size_t(const AnswerView& answer)> settled;

    Hints hints;
};

}  // namespace surefoot
