// What a server said to one chat request, and how long it took.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace surefoot::bench {

// The parts of a reply that the model wrote.
struct Answer {
    struct Call {
        std::string name;
        std::string arguments;

        bool operator==(const Call&) const = default;
    };

    std::string content;
    std::string reasoning;
    std::vector<Call> calls;
    std::string finish_reason;
    std::string fields;  // JSON: each value's confidence and span, by pointer; empty if the server gave none

    // Whether the model ended it, and not a limit.
    bool finished() const { return finish_reason != "length"; }

    bool operator==(const Answer&) const = default;
};

struct Reply {
    std::string error;  // empty on success
    double seconds = 0;
    Answer answer;
    std::uint64_t prompt_tokens = 0;
    std::uint64_t tokens = 0;
    std::map<std::string, double> timings;  // the server's own figures, if it gives any
};

}  // namespace surefoot::bench
