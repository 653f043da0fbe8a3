#include "engine/json_answer.h"

#include "base/json.h"
#include "base/text.h"
#include "base/utf8.h"

namespace surefoot {
namespace {

// Whether a string that has been written this far ends in half a character.
bool ends_in_mid_character(std::string_view text) {
    std::size_t lead = text.size() - 1;
    while (lead > 0 && continues_character(text[lead])) --lead;
    if (valid_utf8_prefix(text.substr(lead)) == 0) return true;
    if (text.size() < 6) return false;
    const std::string escape = lower_case(text.substr(text.size() - 6, 4));
    return escape.starts_with("\\ud") && contains("89ab", escape.substr(3));
}

}  // namespace

JsonAnswer::News JsonAnswer::follow(std::string_view text) {
    using Role = JsonScanner::Role;
    using State = JsonScanner::State;
    News news;
    for (; followed_ < text.size(); ++followed_) {
        const std::size_t end = followed_ + 1;
        const bool was_in_string = scanner_.state() == State::InString;
        const JsonScanner::Step step = scanner_.step(text[followed_]);
        keys_.resize(scanner_.depth());

        if (!news.value && step.ends_scalar) news.value = {begun_, followed_};
        if (!news.value && was_in_string && step.role == Role::ValueEnd) news.value = {begun_, end};
        if (step.role == Role::KeyBegin || step.role == Role::ValueBegin) begun_ = followed_;
        if (step.role == Role::KeyEnd && !keys_.back().emplace(text.substr(begun_, end - begun_)).second)
            news.repeated_key = {begun_, end};
        if (step.role != Role::Other) after_key_ = step.role == Role::KeyEnd;

        const bool in_string = scanner_.state() == State::InString;
        const bool bracket = step.role == Role::ValueBegin && contains("[{", text.substr(followed_, 1));
        const bool whole = in_string ? !scanner_.in_escape() && !ends_in_mid_character(text.substr(0, end))
                                     : bracket || step.role == Role::ValueEnd;
        if (whole || step.ends_scalar) {
            closable_ = whole ? end : followed_;
            closable_in_string_ = in_string;
        }
    }
    return news;
}

bool JsonAnswer::wants_member_value() const { return after_key_; }

bool JsonAnswer::within_value() const {
    using State = JsonScanner::State;
    return after_key_ || scanner_.state() == State::InString || scanner_.state() == State::InScalar;
}

std::string JsonAnswer::closed(std::string_view text) const {
    if (closable_ == 0) return Json::accept(text) ? std::string(text) : "null";
    // No bracket has opened or closed since that prefix.
    return std::string(text.substr(0, closable_)) + (closable_in_string_ ? "\"" : "") + scanner_.closers();
}

}  // namespace surefoot
