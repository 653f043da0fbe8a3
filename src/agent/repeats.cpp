#include "agent/repeats.h"
#include "base/error.h"

#include <algorithm>
#include <map>
#include <vector>

namespace surefoot::agent {
namespace {

constexpr std::size_t reminder_bytes = 400;

bool has_run(const Call& call) { return call.status == Status::Ran || call.status == Status::Lost; }

std::string canonical(const Json& value) {
    if (!value.is_structured()) return dump_compact(value);
    std::string text = value.is_array() ? "[" : "{";
    std::map<std::string, const Json*> fields;
    for (auto item = value.begin(); item != value.end(); ++item) {
        if (value.is_array()) text += canonical(*item) + ",";
        if (value.is_object()) fields[item.key()] = &*item;
    }
    for (const auto& [key, field] : fields) text += dump_compact(key) + canonical(*field) + ",";
    return text + "]";
}

void collect_unconfirmed(const Store& store, const std::string& id, const Transcript& transcript, std::size_t first,
                         std::set<std::string>& identities) {
    for (std::size_t turn = first; turn < transcript.turns().size(); ++turn) {
        for (const Call& call : transcript.turns()[turn].calls) {
            if (!call.started) continue;
            if (const auto child = store.delegated(id, call.id)) {
                collect_unconfirmed(store, *child, store.read(*child), 0, identities);
            } else if (has_run(call)) {
                identities.erase(identity_of(call));
            } else {
                identities.insert(identity_of(call));
            }
        }
    }
}

}  // namespace

std::string identity_of(const Call& call) {
    try {
        return call.name + " " + canonical(parse_json(call.arguments, "the arguments"));
    } catch (const Error&) {
        return call.name + " " + call.arguments;
    }
}

std::optional<std::string> why_needless(const Transcript& transcript, const Call& call, std::size_t allowed,
                                        std::size_t first_turn) {
    const std::string identity = identity_of(call);
    const auto reminder = [](const Call& earlier) {
        return "You already made this call, so do not repeat it. Its result was: " +
               clip(earlier.result.text, reminder_bytes);
    };
    // Each round begins with this call. One whose result the model no longer sees does not count.
    std::vector<std::vector<const Call*>> rounds;
    for (std::size_t turn = std::max(transcript.task(), transcript.first_shown()); turn < transcript.turns().size();
         ++turn) {
        for (const Call& earlier : transcript.turns()[turn].calls) {
            const bool is_same = identity_of(earlier) == identity;
            if (is_same && earlier.status == Status::Denied && turn >= first_turn) return reminder(earlier);
            if (!has_run(earlier)) continue;
            if (is_same && earlier.shown_bytes != std::size_t{0}) rounds.emplace_back();
            if (!rounds.empty()) rounds.back().push_back(&earlier);
        }
    }
    if (rounds.empty()) return std::nullopt;

    const std::vector<const Call*>& last = rounds.back();
    const auto is_alike = [](const Call* one, const Call* other) {
        return one->result.text == other->result.text && identity_of(*one) == identity_of(*other);
    };
    const auto is_retraced = [&](const std::vector<const Call*>& round) {
        return std::ranges::mismatch(last, round, is_alike).in1 == last.end();
    };
    const auto count =
        static_cast<std::size_t>(std::find_if_not(rounds.rbegin(), rounds.rend(), is_retraced) - rounds.rbegin());
    if (count <= allowed + (last.size() > 1 || last[0]->result.is_error ? 1 : 0)) return std::nullopt;
    return last.size() == 1 ? reminder(*last[0]) : "You are repeating the same calls with the same results, so stop.";
}

std::size_t idle_replies(const Transcript& transcript) {
    const std::vector<Turn>& turns = transcript.turns();
    std::set<std::string> seen;
    std::size_t count = 0;
    for (std::size_t turn = transcript.task(); turn < turns.size(); ++turn) {
        bool idle = !turns[turn].calls.empty();
        for (const Call& call : turns[turn].calls) idle &= !seen.insert(identity_of(call)).second && !has_run(call);
        count = idle ? count + 1 : 0;
    }
    return count;
}

Messages request_for_answer(const Transcript& transcript) {
    constexpr std::size_t task_bytes = 200;
    Messages messages = transcript.messages(transcript.turns().size() - idle_replies(transcript));
    messages.push_back(Message::of(Role::User, "Make no more calls. Answer, using the results above: " +
                                                   clip(transcript.turns()[transcript.task()].content, task_bytes)));
    return messages;
}

std::set<std::string> unconfirmed_calls(const Store& store, const Conversation& conversation) {
    const Transcript& transcript = conversation.transcript();
    std::size_t first = transcript.turns().size();
    while (first > 0 && !transcript.is_answer(first - 1)) --first;
    std::set<std::string> identities;
    collect_unconfirmed(store, conversation.id(), transcript, first, identities);
    return identities;
}

}  // namespace surefoot::agent
