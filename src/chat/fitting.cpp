#include "chat/fitting.h"

#include <algorithm>
#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include "base/json.h"
#include "base/text.h"
#include "chat/markup.h"

namespace surefoot {
namespace {

void append_content(Json& message, std::string_view gap, const std::string& text) {
    auto& content = message["content"].get_ref<std::string&>();
    content.append(content.empty() || text.empty() ? "" : gap).append(text);
}

constexpr std::size_t short_id_size = 9;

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

// Gives each call the id that `id_of` makes from it and its number, which is the same in every turn. Results follow.
template <class IdOf>
Json with_ids(Json messages, IdOf id_of) {
    std::multimap<std::string, std::string> unanswered;
    std::size_t number = 0;
    for (Json& message : messages) {
        if (message.contains("tool_call_id")) {
            const std::string id = message["tool_call_id"].get<std::string>();
            const auto call = unanswered.lower_bound(id);
            message["tool_call_id"] =
                call != unanswered.end() && call->first == id
                    ? unanswered.extract(call).mapped()
                    : id_of(Json{{"id", id}, {"function", {{"name", message["name"]}}}}, number++);
        }
        if (!message.contains("tool_calls")) continue;
        for (Json& call : message["tool_calls"])
            call["id"] = unanswered.emplace(call["id"].get<std::string>(), id_of(call, number++))->second;
    }
    return messages;
}

}  // namespace

Json with_tools_as_text(Json messages, const Json& tools, const format::CallSyntax& syntax) {
    if (tools.empty()) return messages;
    std::string text = "You can call these functions:\n";
    for (const Json& tool : tools) text += dump_spaced(tool["function"]) + "\n";
    const Json arguments{{"parameter", "value"}};
    const format::WrittenCall example{"function_name", arguments, "call00000"};
    text += "\nTo call a function, reply with its name and the arguments that the user gave, like this:\n" +
            format::write_calls(syntax, {&example, 1});
    if (messages[0]["role"] != "system") messages.insert(messages.begin(), Json{{"role", "system"}, {"content", ""}});
    append_content(messages[0], "\n\n", text);
    return messages;
}

Json with_calls_as_text(Json messages, const format::CallSyntax& syntax) {
    for (Json& message : messages) {
        if (!message.contains("tool_calls")) continue;
        std::vector<format::WrittenCall> calls;
        for (const Json& call : message["tool_calls"]) {
            const Json& function = call["function"];
            calls.push_back(
                {function["name"].get<std::string>(), function["arguments"], call["id"].get<std::string>()});
        }
        append_content(message, "\n", format::write_calls(syntax, calls));
        message.erase("tool_calls");
    }
    return messages;
}

Json with_results_as_text(const Json& messages, bool may_call) {
    // With no request, a model that was not trained on results repeats its call. With one after them, it echoes that.
    const char* request = may_call ? "Use this result to answer me in plain words, or make the next call." : "";
    Json result = Json::array();
    for (std::size_t i = 0; i < messages.size(); ++i) {
        if (messages[i]["role"] != "tool") {
            result.push_back(messages[i]);
            continue;
        }
        if (i == 0 || messages[i - 1]["role"] != "tool") result.push_back({{"role", "user"}, {"content", request}});
        append_content(result.back(), "\n", write_result(messages[i]));
    }
    return result;
}

Json with_thoughts_apart(Json messages, const format::ThoughtSyntax& thought) {
    for (Json& message : messages) {
        if (message["role"] != "assistant" || message.contains("reasoning_content")) continue;
        const std::string text(trim_left(message["content"].get_ref<const std::string&>()));
        const std::size_t close = text.find(thought.close, thought.open.size());
        if (!text.starts_with(thought.open) || close == std::string::npos) continue;
        message["content"] = trim_left(std::string_view(text).substr(close + thought.close.size()));
        message["reasoning_content"] = trim(std::string_view(text).substr(0, close).substr(thought.open.size()));
    }
    return messages;
}

Json with_thoughts_marked(Json shielded, const format::ThoughtSyntax& thought, const Vocabulary& vocabulary) {
    const std::string open = shield(thought.open, vocabulary);
    const std::string close = shield(thought.close, vocabulary);
    for (Json& message : shielded) {
        auto& text = message["content"].get_ref<std::string&>();
        const std::size_t end = text.find(close);
        if (message["role"] != "assistant" || !trim_left(text).starts_with(open) || end == std::string::npos) continue;
        text.replace(end, close.size(), thought.close);
        text.replace(text.find(open), open.size(), thought.open);
    }
    return shielded;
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
            message.erase("reasoning_content");
            if (const auto own = results.extract(call["id"].get<std::string>())) result.push_back(*own.mapped());
        }
        for (const auto& unclaimed : results) result.push_back(*unclaimed.second);
    }
    return result;
}

Json with_short_ids(Json messages) {
    return with_ids(std::move(messages), [](const Json& call, std::size_t number) {
        // An id that ends in the model's own is given back as the model wrote it.
        const auto& id = call["id"].get_ref<const std::string&>();
        std::string own = id.substr(id.rfind('_') + 1);
        const auto is_plain = [](char byte) {
            return is_digit(byte) || is_upper(byte) || (byte >= 'a' && byte <= 'z');
        };
        if (own.size() == short_id_size && std::ranges::all_of(own, is_plain)) return own;
        return fmt::format("call{:05}", number % 100000);
    });
}

Json with_named_ids(Json messages) {
    return with_ids(std::move(messages), [](const Json& call, std::size_t number) {
        return fmt::format("functions.{}:{}", call["function"]["name"].get<std::string>(), number);
    });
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

Json with_results_answered(const Json& messages, const char* text) {
    Json result = Json::array();
    for (const Json& message : messages) {
        if (message["role"] == "user" && !result.empty() && result.back()["role"] == "tool")
            result.push_back({{"role", "assistant"}, {"content", text}});
        result.push_back(message);
    }
    return result;
}

}  // namespace surefoot
