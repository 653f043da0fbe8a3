// Follows a JSON text byte by byte, and says what each byte is. It is the one reader for JSON that is unfinished, or
// whose byte positions matter. It validates nothing: it takes any bytes, and starts afresh where they stop being JSON.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace surefoot {

class JsonScanner {
public:
    enum class State : std::uint8_t {
        Outside,  // after the top-level value, or in prose; an opening bracket starts another
        BeforeKey,
        InKey,
        BeforeValue,
        InString,
        InScalar,  // a number, true, false or null
        AfterValue,
    };

    enum class Role : std::uint8_t {
        Other,  // a separator, white space or prose
        KeyBegin,
        KeyEnd,
        ValueBegin,  // an opening quote or bracket, or the first byte of a scalar
        ValueEnd,    // a closing quote or bracket
        Inside,      // of a key, a string or a scalar
    };

    struct Step {
        Role role = Role::Other;
        bool ends_scalar = false;  // a scalar ended just before this byte
    };

    // BeforeValue for a text that is JSON, and Outside for one that may hold some.
    explicit JsonScanner(State start = State::BeforeValue) : state_(start) {}

    Step step(char byte);

    State state() const { return state_; }
    // The number of open objects and arrays.
    std::size_t depth() const { return open_.size(); }
    // Whether the last byte left an escape such as \u00e9 unfinished.
    bool in_escape() const { return escape_ != 0; }
    // The brackets that would close the text, innermost first.
    std::string closers() const { return {open_.rbegin(), open_.rend()}; }

private:
    Role step_in_string(char byte);
    Role step_between(char byte);
    void end_value() { state_ = open_.empty() ? State::Outside : State::AfterValue; }

    State state_;
    int escape_ = 0;    // -1 straight after a backslash; then the hexadecimal digits still to come
    std::string open_;  // the closing brackets, outermost first
};

}  // namespace surefoot
