#include "bench/workload.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>
#include <string_view>
#include <utility>

#include <fmt/core.h>

#include "base/error.h"
#include "base/json.h"
#include "base/text_file.h"

namespace surefoot::bench {
namespace {

constexpr std::size_t most_groups = 12;

Json parse_line(std::string_view line, std::size_t number, const std::string& file) {
    try {
        return parse_json(line, file);
    } catch (const Error&) {
        // This throws too, with the line's place in the file.
        return parse_json(std::string(number - 1, '\n').append(line), file);
    }
}

std::string last_user_text(const Json& messages) {
    std::string text;
    for (const Json& message : messages) {
        if (!message.contains("content") || message.value("role", Json()) != "user") continue;
        text.clear();
        // A string iterates as itself.
        for (const Json& part : message["content"]) {
            const Json& piece = part.contains("text") ? part["text"] : part;
            if (piece.is_string()) text += piece.get_ref<const std::string&>();
        }
    }
    return text;
}

void add_declared_keys(const Json& value, std::set<std::string>& keys) {
    if (!value.is_structured()) return;
    if (value.contains("properties")) {
        for (const auto& [key, schema] : value["properties"].items()) keys.insert(key);
    }
    for (const Json& inner : value) add_declared_keys(inner, keys);
}

Json parse_extra_body(const std::string& text) {
    Json extra = parse_json(text, "--extra-body");
    if (!extra.is_object() || extra.contains("messages")) {
        throw Error(
            ErrorCode::InvalidInput,
            R"(--extra-body must be a JSON object of request fields other than "messages", as in {"quote": true})");
    }
    return extra;
}

Case parse_case(std::string_view line, std::size_t number, const std::string& file, const Json& extra) {
    const std::string place = fmt::format("line {} of {}", number, file);
    Json row = parse_line(line, number, file);
    if (!row.is_object() || !row["body"].is_object() || !row["body"]["messages"].is_array()) {
        throw Error(ErrorCode::InvalidInput,
                    place + R"( must be an object whose "body" is a chat request with "messages")");
    }
    Json body = row["body"];
    body.update(extra);
    const Json id = row["custom_id"];
    const Json tool_choice = body.value("tool_choice", Json());
    const Json format = body.value("response_format", Json());
    Case result{.id = id.is_string() ? id.get<std::string>()
                      : id.is_null() ? std::to_string(number)
                                     : dump_compact(id),
                .expected = row["expected"].is_null() ? "" : dump_compact(row["expected"]),
                .user_text = last_user_text(body["messages"]),
                .offers_tools = !body.value("tools", Json()).empty(),
                .demands_call = tool_choice == "required" || tool_choice.is_object(),
                .demands_json = format.is_object() && format.value("type", Json("text")) != "text"};
    add_declared_keys(body, result.declared_keys);

    // Each server is asked for its own model, in one piece, with the same randomness.
    for (const char* key : {"model", "stream", "stream_options"}) body.erase(key);
    if (!body.contains("seed")) body["seed"] = 1;
    // Every server knows the older name.
    if (body.contains("max_completion_tokens")) body["max_tokens"] = body.value("max_completion_tokens", Json());
    body.erase("max_completion_tokens");
    result.body = dump_compact(body);
    body["max_tokens"] = 1;
    result.prompt_body = dump_compact(body);
    return result;
}

void assign_groups(std::vector<Case>& cases) {
    std::set<std::string> groups;
    for (Case& item : cases) {
        const std::size_t separator = item.id.find_last_not_of("0123456789");
        if (separator != std::string::npos && (item.id[separator] == '_' || item.id[separator] == '-')) {
            item.group = item.id.substr(0, separator);
        }
        groups.insert(item.group);
    }
    if (groups.size() > 1 && groups.size() <= most_groups && !groups.contains("")) return;
    for (Case& item : cases) item.group.clear();
}

Workload parse_workload(const std::string& name, std::string_view text, const std::string& file,
                        const std::string& extra_body) {
    const Json extra = parse_extra_body(extra_body);
    Workload workload{name};
    for (std::size_t number = 1; !text.empty(); ++number) {
        const std::string_view line = text.substr(0, text.find('\n'));
        text.remove_prefix(std::min(text.size(), line.size() + 1));
        if (line.find_first_not_of(" \t") != std::string_view::npos)
            workload.cases.push_back(parse_case(line, number, file, extra));
    }
    if (workload.cases.empty()) throw Error(ErrorCode::InvalidInput, file + " holds no request");
    assign_groups(workload.cases);
    return workload;
}

}  // namespace

Workload read_workload(const std::string& path, const std::string& extra_body) {
    return parse_workload(std::filesystem::path(path).stem(), read_text_file(path), path, extra_body);
}

std::vector<Workload> built_in_workloads(const std::string& extra_body) {
    const std::vector<std::pair<const char*, const char*>> texts = {
#include "built_in_workloads.inc"
    };
    std::vector<Workload> workloads;
    workloads.reserve(texts.size());
    for (const auto& [name, text] : texts) workloads.push_back(parse_workload(name, text, name, extra_body));
    return workloads;
}

void thin_out(Workload& workload, std::size_t limit) {
    const std::size_t count = workload.cases.size();
    if (limit >= count) return;
    std::vector<Case> kept;
    for (std::size_t i = 0; i < limit; ++i) kept.push_back(workload.cases[(2 * i + 1) * count / (2 * limit)]);
    workload.cases = std::move(kept);
}

void require_distinct(const std::vector<Workload>& workloads) {
    std::map<std::string_view, std::string> places;
    for (const Workload& workload : workloads) {
        for (const Case& item : workload.cases) {
            const std::string place = fmt::format("\"{}\" in {}", item.id, workload.name);
            const auto [earlier, is_new] = places.emplace(item.prompt_body, place);
            if (is_new) continue;
            throw Error(ErrorCode::InvalidInput,
                        fmt::format("{} repeats {}; remove one, since a drafter would remember the first answer", place,
                                    earlier->second));
        }
    }
}

}  // namespace surefoot::bench
