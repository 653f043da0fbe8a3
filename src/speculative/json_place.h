// Where in a JSON text the output stands. It takes any bytes, and waits through prose for an opening bracket.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace surefoot {

class JsonPlace {
public:
    enum class State : std::uint8_t { Outside, BeforeKey, InKey, BeforeValue, InString, InScalar, AfterValue };

    // Returns true when the byte ends a string or scalar value, which is then still in word().
    bool step(char byte);

    State state() const { return state_; }
    // The key or value being written, without its quote.
    const std::string& word() const { return word_; }
    // The key under which the present value lies, and the key written last at any depth.
    const std::string& key() const { return open_.empty() ? last_key_ : open_.back().key; }
    const std::string& last_key() const { return last_key_; }
    // The brackets that would close the text, innermost first.
    std::string closers() const;

private:
    struct Container {
        char closer;
        std::string key;
    };

    bool step_in_string(char byte);
    void step_between(char byte);

    State state_ = State::Outside;
    bool escaped_ = false;
    std::string word_;
    std::string last_key_;
    std::vector<Container> open_;
};

}  // namespace surefoot
