#include "chat/messages.h"

#include <algorithm>
#include <functional>
#include <map>
#include <string>

#include <fmt/core.h>

#include "base/json.h"

namespace surefoot {
namespace {

void append_content(Json& message, std::string_view gap, const std::string& text) {
    auto& content = message["content"].get_ref<std::string&>();
    content.append(content.empty() || text.empty() ? "" : gap).append(text);
}

std::string write_call(const CallSyntax& syntax, std::string_view name, const Json& arguments) {
    return write_call_start(syntax, name, arguments).append(syntax.after_arguments).append(syntax.close);
}

std::string tool_instructions(const Tools& tools, const CallSyntax& syntax) {
    std::string text = "You can call these functions:\n";
    for (const Tool& tool : tools.list) text += dump_spaced(*tool.function) + "\n";
    return text + "\nTo call a function, reply with its name and the arguments that the user gave, like this:\n" +
           write_call(syntax, "function_name", {{"parameter", "value"}});
}

// Models that were not trained on results copy tags around one, and without a question they repeat their call.
constexpr const char* after_results =
    "If that is enough, tell me the answer in plain words. If not, make the next call.";

std::string write_result(const Json& message) {
    const auto& name = message["name"].get_ref<const std::string&>();
    const auto& text = message["content"].get_ref<const std::string&>();
    // The fence is longer than any in the text, which therefore cannot close it.
    std::size_t fence = 3;
    std::size_t run = 0;
    for (const char byte : text) {
        run = byte == '`' ? run + 1 : 0;
        fence = std::max(fence, run + 1);
    }
    return fmt::format("The function{0}{1} returned:\n{2}\n{3}\n{2}", name.empty() ? "" : " ", name,
                       std::string(fence, '`'), text);
}

}  // namespace

Json with_tools_as_text(const Json& messages, const Tools& tools, const CallSyntax& syntax) {
    Json result = Json::array();
    for (std::size_t i = 0; i < messages.size(); ++i) {
        Json message = messages[i];
        for (const Json& call : message.value("tool_calls", Json::array())) {
            append_content(
                message, "\n",
                write_call(syntax, call["function"]["name"].get<std::string>(), call["function"]["arguments"]));
        }
        message.erase("tool_calls");
        const bool is_result = message["role"] == "tool";
        if (is_result && (i == 0 || messages[i - 1]["role"] != "tool"))
            result.push_back({{"role", "user"}, {"content", ""}});
        if (is_result) {
            append_content(result.back(), "\n", write_result(message));
        } else {
            result.push_back(std::move(message));
        }
        if (is_result && tools.shown && (i + 1 == messages.size() || messages[i + 1]["role"] != "tool"))
            append_content(result.back(), "\n", after_results);
    }
    if (!tools.shown) return result;
    if (result[0]["role"] != "system") result.insert(result.begin(), Json{{"role", "system"}, {"content", ""}});
    append_content(result[0], "\n\n", tool_instructions(tools, syntax));
    return result;
}

Json with_single_calls(const Json& messages) {
    Json result = Json::array();
    for (std::size_t i = 0; i < messages.size(); ++i) {
        Json message = messages[i];
        const Json calls = message.value("tool_calls", Json::array());
        if (calls.empty()) result.push_back(message);
        std::multimap<std::string, const Json*> results;
        while (!calls.empty() && i + 1 < messages.size() && messages[i + 1]["role"] == "tool") {
            ++i;
            results.emplace(messages[i]["tool_call_id"].get<std::string>(), &messages[i]);
        }
        for (const Json& call : calls) {
            message["tool_calls"] = Json::array({call});
            result.push_back(message);
            message["content"] = "";
            if (const auto own = results.extract(call["id"].get<std::string>())) result.push_back(*own.mapped());
        }
        for (const auto& unclaimed : results) result.push_back(*unclaimed.second);
    }
    return result;
}

Json with_short_ids(const Json& messages) {
    // Numbered in order of appearance, so that they are the same in every turn.
    std::map<std::string, std::size_t> numbers;
    const auto shorten = [&](Json& id) {
        id =
            fmt::format("call{:05}", numbers.try_emplace(id.get<std::string>(), numbers.size()).first->second % 100000);
    };
    Json result = messages;
    for (Json& message : result) {
        if (message.contains("tool_call_id")) shorten(message["tool_call_id"]);
        if (!message.contains("tool_calls")) continue;
        for (Json& call : message["tool_calls"]) shorten(call["id"]);
    }
    return result;
}

Json with_alternating_roles(const Json& messages, bool keep_leading) {
    Json result = Json::array();
    bool leading = keep_leading;
    for (Json message : messages) {
        leading &= message["role"] == "system";
        if (message["role"] == "system" && !leading) message["role"] = "user";
        if (message["role"] == "assistant" && (result.empty() || result.back()["role"] == "system")) {
            result.push_back({{"role", "user"}, {"content", ""}});
        }
        if (result.empty() || result.back()["role"] != message["role"] || message["role"] == "tool" ||
            result.back().contains("tool_calls")) {
            result.push_back(std::move(message));
            continue;
        }
        append_content(result.back(), "\n\n", message["content"].get<std::string>());
        if (message.contains("tool_calls")) result.back()["tool_calls"] = message["tool_calls"];
    }
    return result;
}

}  // namespace surefoot
