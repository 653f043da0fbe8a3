#include "agent/repeats.h"

#include <algorithm>
#include <map>

namespace surefoot::agent {
namespace {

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

void collect_doubts(const Store& store, const std::string& id, const Transcript& transcript, std::size_t first,
                    std::set<std::string>& doubts) {
    for (std::size_t turn = first; turn < transcript.turns().size(); ++turn) {
        for (const Call& call : transcript.turns()[turn].calls) {
            if (!call.started) continue;
            if (const auto child = store.delegated(id, call.id)) {
                collect_doubts(store, *child, store.read(*child), 0, doubts);
            } else if (call.status == Status::Ran) {
                doubts.erase(identity_of(call));
            } else {
                doubts.insert(identity_of(call));
            }
        }
    }
}

}  // namespace

std::string identity_of(const Call& call) {
    const Json arguments = Json::parse(call.arguments, nullptr, false);
    return call.name + " " + (arguments.is_discarded() ? call.arguments : canonical(arguments));
}

const Call* find_repeated(const Transcript& transcript, const Call& call, std::size_t allowed) {
    const std::string identity = identity_of(call);
    std::set<std::string> have_run;
    const Call* last = nullptr;
    std::size_t count = 0;
    for (std::size_t turn = transcript.task(); turn < transcript.turns().size(); ++turn) {
        for (const Call& earlier : transcript.turns()[turn].calls) {
            if (!earlier.status || earlier.status == Status::Repeated || earlier.status == Status::Unknown) continue;
            const std::string other = identity_of(earlier);
            if (earlier.status == Status::Ran && have_run.insert(other).second) count = 0;
            if (other != identity || turn < transcript.first_shown() || earlier.shown_bytes == std::size_t{0}) continue;
            last = &earlier;
            ++count;
        }
    }
    const bool failed = last != nullptr && last->status == Status::Ran && last->result.is_error;
    return count > allowed + (failed ? 1 : 0) ? last : nullptr;
}

bool is_stuck(const Transcript& transcript) {
    const auto only_repeats = [](const Turn& turn) {
        return !turn.calls.empty() &&
               std::ranges::all_of(turn.calls, [](const Call& call) { return call.status == Status::Repeated; });
    };
    const std::vector<Turn>& turns = transcript.turns();
    return turns.size() >= 2 && std::all_of(turns.end() - 2, turns.end(), only_repeats);
}

Json request_for_answer(const Transcript& transcript) {
    constexpr std::size_t task_bytes = 200;
    Json messages = transcript.messages(transcript.turns().size() - 2);
    messages.push_back({{"role", "user"},
                        {"content", "Make no more calls. Answer, using the results above: " +
                                        clip(transcript.turns()[transcript.task()].content, task_bytes)}});
    return messages;
}

std::set<std::string> doubtful_calls(const Store& store, const Conversation& conversation) {
    const Transcript& transcript = conversation.transcript();
    std::size_t first = transcript.turns().size();
    while (first > 0 && !transcript.is_answer(first - 1)) --first;
    std::set<std::string> doubts;
    collect_doubts(store, conversation.id(), transcript, first, doubts);
    return doubts;
}

}  // namespace surefoot::agent
