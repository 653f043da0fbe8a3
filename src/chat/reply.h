// What a model answers: events while it writes, and the whole reply that they add up to.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "chat/message.h"
#include "engine/update.h"

namespace surefoot {

// Texts are valid UTF-8 and never empty, and nothing is ever taken back.
struct ReasoningDelta {
    std::string text;
};

struct TextDelta {
    std::string text;
};

struct CallStart {
    std::size_t index = 0;  // among the calls of this choice
    std::string id;
    std::string name;
};

struct ArgumentsDelta {
    std::size_t index = 0;
    std::string text;  // more of a JSON object
};

// The call is whole and satisfies its tool's schema. One that was cut short gets no end.
struct CallEnd {
    std::size_t index = 0;
};

// The tokens behind the other events, with their origins and, on request, their log-probabilities.
struct TokensDelta {
    std::vector<Generated> tokens;
    std::vector<Generated> prompt;  // on request, and only in a choice's first
};

struct Usage {
    std::size_t prompt_tokens = 0;  // counted for the first choice of each prompt only
    std::size_t cached_tokens = 0;  // among those
    std::size_t completion_tokens = 0;
};

// The last event of a choice.
struct Finished {
    Finish reason = Finish::Stop;
    Usage usage;
    Timings timings;
    std::optional<Cut> cut;
    std::optional<std::vector<FieldDetail>> fields;  // on request, for a complete answer
    std::string stop_string;                         // the one that ended the answer, if any did
};

struct ReplyEvent {
    std::size_t choice = 0;
    std::variant<ReasoningDelta, TextDelta, CallStart, ArgumentsDelta, CallEnd, TokensDelta, Finished> what;

    template <class Kind>
    const Kind* as() const {
        return std::get_if<Kind>(&what);
    }
};

using ReplyEvents = std::vector<ReplyEvent>;

// A fold over the events, so a streamed reply and a whole one cannot differ.
class Reply {
public:
    struct Choice {
        std::string reasoning;
        std::string text;
        std::vector<CallPart> calls;  // those that have ended: clients run whatever calls they get
        std::vector<Generated> tokens;
        std::vector<Generated> prompt;
        std::optional<Finished> finished;

        bool complete() const { return finished && finished->reason == Finish::Stop; }
    };

    explicit Reply(std::size_t choices) : choices_(choices), begun_(choices) {}

    void add(const ReplyEvent& event);

    const std::vector<Choice>& choices() const { return choices_; }
    const Choice& first() const { return choices_.front(); }

    // Of all the choices together.
    bool finished() const;
    bool complete() const;
    Usage usage() const;
    Timings timings() const;

private:
    std::vector<Choice> choices_;
    std::vector<std::vector<CallPart>> begun_;  // each choice's calls, by index
};

}  // namespace surefoot
