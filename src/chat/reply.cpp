#include "chat/reply.h"

#include <algorithm>

namespace surefoot {

void Reply::add(const ReplyEvent& event) {
    Choice& choice = choices_.at(event.choice);
    std::vector<CallPart>& begun = begun_[event.choice];
    if (const auto* more = event.as<ReasoningDelta>()) choice.reasoning += more->text;
    if (const auto* more = event.as<TextDelta>()) choice.text += more->text;
    if (const auto* start = event.as<CallStart>()) begun.push_back({.id = start->id, .name = start->name});
    if (const auto* more = event.as<ArgumentsDelta>()) begun.at(more->index).arguments += more->text;
    if (const auto* end = event.as<CallEnd>()) choice.calls.push_back(begun.at(end->index));
    if (const auto* more = event.as<TokensDelta>()) {
        choice.tokens.insert(choice.tokens.end(), more->tokens.begin(), more->tokens.end());
        if (!more->prompt.empty()) choice.prompt = more->prompt;
    }
    if (const auto* finished = event.as<Finished>()) choice.finished = *finished;
}

bool Reply::finished() const {
    return std::ranges::all_of(choices_, [](const Choice& choice) { return choice.finished.has_value(); });
}

bool Reply::complete() const { return std::ranges::all_of(choices_, &Choice::complete); }

Usage Reply::usage() const {
    Usage sum;
    for (const Choice& choice : choices_) {
        if (!choice.finished) continue;
        sum.prompt_tokens += choice.finished->usage.prompt_tokens;
        sum.cached_tokens += choice.finished->usage.cached_tokens;
        sum.completion_tokens += choice.finished->usage.completion_tokens;
    }
    return sum;
}

Timings Reply::timings() const {
    Timings sum;
    for (const Choice& choice : choices_) {
        if (choice.finished) sum += choice.finished->timings;
    }
    return sum;
}

}  // namespace surefoot
