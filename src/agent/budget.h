// What a run may still spend, and how it ends.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>

#include "agent/options.h"
#include "agent/sandbox.h"
#include "agent/tool.h"
#include "agent/transcript.h"
#include "base/error.h"
#include "base/stopwatch.h"
#include "engine/update.h"

namespace surefoot::agent {

enum class Ending : std::uint8_t { Done, StepLimit, TokenLimit, TimeLimit, Aborted, Failed };

struct Outcome {
    Ending ending = Ending::Done;
    std::string text;                      // the answer when done, and otherwise the reason
    ErrorCode code = ErrorCode::Internal;  // of a failure
    std::string conversation;
    std::size_t steps = 0;
    Timings timings;
    std::optional<Review> review;    // of an answer that had rules
    std::optional<Changes> changes;  // that wait in the sandbox, if the team has one
    std::set<std::string> unasked;   // patterns for the calls that were denied since nobody could be asked
};

// As the store keeps it, and as the C interface hands it out.
Json json_of(const Outcome& outcome);
Json usage_of(const Timings& timings);

// interrupted() is safe from any thread if `cancelled` is.
class Budget {
public:
    Budget(const Limits& limits, Cancelled cancelled);

    bool interrupted() const { return interruption().has_value(); }
    // Why nothing more may be done, if that is so.
    std::optional<Outcome> interruption() const;
    // Why nothing more may be generated. Calls that have been written may still run.
    std::optional<Outcome> exhaustion() const;
    std::size_t tokens_left() const;

    std::size_t steps = 0;
    Timings timings;

private:
    Limits limits_;
    Cancelled cancelled_;
    Stopwatch clock_;
};

}  // namespace surefoot::agent
