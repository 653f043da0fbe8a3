// What a generation reports while it runs and when it ends.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "constraint/source_text.h"
#include "sampling/logits.h"
#include "speculative/drafter.h"

namespace surefoot {

enum class Finish : std::uint8_t {
    Stop,    // the answer is complete, and satisfies its constraint
    Length,  // it was cut short: see Cut
    Cancelled,
};

// Why an answer ended as Finish::Length.
enum class Cut : std::uint8_t { TokenLimit, Context, StopString, Loop };

inline std::string_view name_of(Cut cut) {
    constexpr std::array names{"max_tokens", "context", "stop_string", "loop"};
    return names.at(static_cast<std::size_t>(cut));
}

// The model's own log-probabilities at one choice. A forced token was no choice, and keeps these defaults.
struct Odds {
    bool was_choice = false;
    float chosen = 0;
    float allowed = 0;                                     // all that the mask allows, together
    float null = -std::numeric_limits<float>::infinity();  // where null could have been a member's value
};

struct Generated {
    Token token = 0;
    Origin origin = Origin::Sampled;
    // On request: the model's own log-probabilities, before any processor.
    float logprob = 0;     // NaN for the first token of a prompt
    std::size_t rank = 0;  // of a prompt's token: one more than the tokens that were likelier
    std::vector<ScoredToken> alternatives;
    Odds odds;  // where JsonRules need them
};

// The evidence for one value of an answer in JSON.
struct FieldDetail {
    std::string pointer;
    double confidence = 0;  // the chance that it is right, from 0 to 1
    std::optional<Span> span;
};

// The first seven fields are llama-server's.
struct Timings {
    std::size_t prompt_n = 0;  // computed
    std::size_t cache_n = 0;   // found in the cache
    double prompt_ms = 0;
    std::size_t predicted_n = 0;
    double predicted_ms = 0;
    std::size_t draft_n = 0;  // guesses that were verified; forced tokens are not guesses
    std::size_t draft_n_accepted = 0;
    std::size_t forced_n = 0;
    std::size_t steps = 0;

    double overhead_ms = 0;     // drafting, masks and planning
    double draft_model_ms = 0;  // not part of the overhead
    double token_cost = 0;      // of one more token in a step, as a part of a plain step
    std::size_t retries = 0;
};

// New output. Both texts are valid UTF-8, and nothing is ever taken back.
struct Update {
    std::size_t choice = 0;  // the index among the requests that were submitted together
    std::string reasoning;
    std::string text;
    Tokens answer_tokens;  // under a grammar, those that begin in `text`
    std::vector<Generated> tokens;
    std::vector<Generated> prompt;  // the scored tokens, all at once and before any other output

    // The last update has one of these two, and the timings.
    std::optional<Finish> finish;
    std::optional<Error> error;
    Timings timings;
    std::optional<Cut> cut;
    std::optional<std::vector<FieldDetail>> fields;  // on request, for a complete answer
    std::string stop_string;                         // the one that ended the answer, if any did

    bool is_last() const { return finish || error; }
};

inline Timings& operator+=(Timings& sum, const Timings& more) {
    for (const auto count : {&Timings::prompt_n, &Timings::cache_n, &Timings::predicted_n, &Timings::draft_n,
                             &Timings::draft_n_accepted, &Timings::forced_n, &Timings::steps, &Timings::retries}) {
        sum.*count += more.*count;
    }
    for (const auto time :
         {&Timings::prompt_ms, &Timings::predicted_ms, &Timings::overhead_ms, &Timings::draft_model_ms}) {
        sum.*time += more.*time;
    }
    sum.token_cost = more.token_cost;
    return sum;
}

}  // namespace surefoot
