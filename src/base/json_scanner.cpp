#include "base/json_scanner.h"

#include <algorithm>

#include "base/text.h"

namespace surefoot {

JsonScanner::Step JsonScanner::step(char byte) {
    if (state_ == State::InKey || state_ == State::InString) return {step_in_string(byte)};
    if (state_ != State::InScalar) return {step_between(byte)};
    if (!contains(",]} \t\r\n", {&byte, 1})) return {Role::Inside};
    end_value();
    return {step_between(byte), true};
}

JsonScanner::Role JsonScanner::step_in_string(char byte) {
    if (escape_ < 0) {
        escape_ = byte == 'u' ? 4 : 0;
        return Role::Inside;
    }
    if (byte != '"') {
        escape_ = byte == '\\' ? -1 : std::max(escape_ - 1, 0);
        return Role::Inside;
    }
    escape_ = 0;
    if (state_ == State::InKey) {
        state_ = State::BeforeValue;
        return Role::KeyEnd;
    }
    end_value();
    return Role::ValueEnd;
}

JsonScanner::Role JsonScanner::step_between(char byte) {
    const bool wants_value = state_ == State::BeforeValue;
    if (contains(blanks, {&byte, 1}) || (byte == ':' && wants_value)) return Role::Other;
    if ((byte == '{' || byte == '[') && (wants_value || state_ == State::Outside)) {
        open_ += byte == '{' ? '}' : ']';
        state_ = byte == '{' ? State::BeforeKey : State::BeforeValue;
        return Role::ValueBegin;
    }
    if (open_.ends_with(byte)) {
        open_.pop_back();
        end_value();
        return Role::ValueEnd;
    }
    if (byte == '"' && state_ == State::BeforeKey) {
        state_ = State::InKey;
        return Role::KeyBegin;
    }
    if (wants_value) {
        state_ = byte == '"' ? State::InString : State::InScalar;
        return Role::ValueBegin;
    }
    if (byte == ',' && state_ == State::AfterValue) {
        state_ = open_.back() == '}' ? State::BeforeKey : State::BeforeValue;
    } else {
        open_.clear();
        state_ = State::Outside;
    }
    return Role::Other;
}

}  // namespace surefoot
