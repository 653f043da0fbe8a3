#include "speculative/json_place.h"

#include "base/text.h"

namespace surefoot {
namespace {

// The place is copied for each guess, so it stays small. Longer values are left to the history.
constexpr std::size_t deepest = 32;
constexpr std::size_t longest_word = 512;

}  // namespace

bool JsonPlace::step(char byte) {
    if (state_ == State::InKey || state_ == State::InString) return step_in_string(byte);
    const bool in_scalar = state_ == State::InScalar;
    if (in_scalar && !contains(",]} \t\r\n", {&byte, 1})) {
        if (word_.size() < longest_word) word_ += byte;
        return false;
    }
    if (in_scalar) state_ = State::AfterValue;
    step_between(byte);
    return in_scalar;
}

bool JsonPlace::step_in_string(char byte) {
    if (byte != '"' || escaped_) {
        escaped_ = byte == '\\' && !escaped_;
        if (word_.size() < longest_word) word_ += byte;
        return false;
    }
    if (state_ == State::InString) {
        state_ = State::AfterValue;
        return true;
    }
    last_key_ = open_.back().key = word_;
    state_ = State::BeforeValue;
    return false;
}

void JsonPlace::step_between(char byte) {
    if (contains(blanks, {&byte, 1}) || (byte == ':' && state_ == State::BeforeValue)) return;
    const bool wants_value = state_ == State::BeforeValue;
    if ((byte == '{' || byte == '[') && (wants_value || state_ == State::Outside) && open_.size() < deepest) {
        open_.push_back({byte == '{' ? '}' : ']', key()});
        state_ = byte == '{' ? State::BeforeKey : State::BeforeValue;
    } else if (!open_.empty() && byte == open_.back().closer) {
        open_.pop_back();
        state_ = open_.empty() ? State::Outside : State::AfterValue;
    } else if (byte == ',' && state_ == State::AfterValue) {
        state_ = open_.back().closer == '}' ? State::BeforeKey : State::BeforeValue;
    } else if (byte == '"' && (wants_value || state_ == State::BeforeKey)) {
        word_.clear();
        state_ = wants_value ? State::InString : State::InKey;
    } else if (wants_value) {
        word_.assign(1, byte);
        state_ = State::InScalar;
    } else {
        open_.clear();
        state_ = State::Outside;
    }
}

std::string JsonPlace::closers() const {
    std::string text;
    for (auto container = open_.rbegin(); container != open_.rend(); ++container) text += container->closer;
    return text;
}

}  // namespace surefoot
