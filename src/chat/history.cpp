#include "chat/history.h"

#include <algorithm>
#include <array>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "base/json.h"
#include "base/text.h"
#include "constraint/declared_keys.h"

namespace surefoot {
namespace {

// Clients send back whatever they were given, a call that was cut off too. Refusing it would end the conversation for
// good, and templates need an object, so the text becomes the value of one.
Json arguments_of(const CallPart& call, const Tools& tools) {
    if (trim_left(call.arguments).empty()) return Json::object();
    Json arguments;
    try {
        arguments = parse_json(call.arguments, "the arguments");
    } catch (const Error&) {
        arguments = call.arguments;
    }
    if (arguments.empty()) return Json::object();  // null, or an empty map as PHP writes it
    if (!arguments.is_object()) return {{"unparsed_arguments", call.arguments}};
    // Text with the model's own spacing is in the model's own order.
    if (dump_spaced(arguments) == call.arguments) return arguments;
    const auto tool = std::ranges::find(tools.list, call.name, &Tool::name);
    return tool != tools.list.end() ? in_declared_order(arguments, tool->function->at("parameters")) : arguments;
}

class HistoryWriter {
public:
    explicit HistoryWriter(const Tools& tools) : tools_(tools) {}

    void add(const Message& message) {
        for (const ResultPart* result : message.all<ResultPart>()) results_.push_back({*result, message.name});
        if (message.role == Role::Tool) return;
        write_results();
        static constexpr std::array<const char*, 3> roles{"system", "user", "assistant"};
        Json entry{{"role", roles.at(static_cast<std::size_t>(message.role))}, {"content", message.text()}};
        if (!message.all<ReasoningPart>().empty()) entry["reasoning_content"] = message.text<ReasoningPart>();
        // Some clients give each call of one reply a message of its own.
        if (history_.empty() || history_.back()["role"] != "assistant") unanswered_.clear();
        for (const CallPart* call : message.all<CallPart>()) {
            entry["tool_calls"].push_back(
                {{"id", call->id},
                 {"type", "function"},
                 {"function", {{"name", call->name}, {"arguments", arguments_of(*call, tools_)}}}});
            unanswered_.emplace(call->id, calls_.size());
            latest_[call->id] = calls_.size();
            calls_.push_back(call);
        }
        if (!message.name.empty()) entry["name"] = message.name;
        history_.push_back(std::move(entry));
    }

    Json finish() {
        write_results();
        return std::move(history_);
    }

private:
    struct Result {
        ResultPart part;
        std::string name;
        std::size_t call = 0;  // an index into calls_, or its size
    };

    // Calls that share an id, as where a protocol has none, are answered in turn.
    std::size_t claim(const std::string& id) {
        if (const auto open = unanswered_.lower_bound(id); open != unanswered_.end() && open->first == id)
            return unanswered_.extract(open).mapped();
        const auto earlier = latest_.find(id);
        return earlier != latest_.end() ? earlier->second : calls_.size();
    }

    // A call that has no result must not seem to get that of a later one.
    void fill_gaps() {
        std::size_t last = 0;
        for (const Result& result : results_) {
            if (result.call < calls_.size()) last = std::max(last, result.call);
        }
        for (auto open = unanswered_.begin(); open != unanswered_.end();) {
            const bool skipped = open->second < last;
            if (skipped) results_.push_back({{open->first, "[no result]"}, "", open->second});
            open = skipped ? unanswered_.erase(open) : std::next(open);
        }
    }

    void write_results() {
        for (Result& result : results_) result.call = claim(result.part.call_id);
        if (!results_.empty()) fill_gaps();
        std::ranges::stable_sort(results_, {}, &Result::call);
        for (const Result& result : results_) {
            const bool by_call = result.name.empty() && result.call < calls_.size();
            history_.push_back({{"role", "tool"},
                                {"content", result.part.text},
                                {"tool_call_id", result.part.call_id},
                                {"name", by_call ? calls_[result.call]->name : result.name}});
        }
        results_.clear();
    }

    const Tools& tools_;
    Json history_ = Json::array();
    std::vector<const CallPart*> calls_;
    std::multimap<std::string, std::size_t> unanswered_;  // of the last reply, by id
    std::map<std::string, std::size_t> latest_;           // of all, by id
    std::vector<Result> results_;                         // since the last message that was written
};

}  // namespace

Json history_of(std::span<const Message> messages, const Tools& tools) {
    HistoryWriter writer(tools);
    for (const Message& message : messages) writer.add(message);
    return writer.finish();
}

}  // namespace surefoot
