#include "speculative/json_place.h"

namespace surefoot {
namespace {

// The place is copied for each guess, so it stays small. Longer values are left to the history.
constexpr std::size_t deepest = 32;
constexpr std::size_t longest_word = 512;

}  // namespace

bool JsonPlace::step(char byte) {
    using Role = JsonScanner::Role;
    const bool in_string = state() == State::InString;
    const JsonScanner::Step step = scanner_.step(byte);
    if (scanner_.depth() > deepest) scanner_ = JsonScanner(State::Outside);
    if (keys_.size() != scanner_.depth()) keys_.resize(scanner_.depth(), std::string(key()));

    if (step.role == Role::KeyBegin || step.role == Role::ValueBegin) word_.clear();
    if ((step.role == Role::Inside || state() == State::InScalar) && word_.size() < longest_word) word_ += byte;
    if (step.role == Role::KeyEnd) last_key_ = keys_.back() = word_;
    return step.ends_scalar || (in_string && step.role == Role::ValueEnd);
}

}  // namespace surefoot
