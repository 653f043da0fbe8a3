#include "cli/conversations_command.h"

#include <filesystem>
#include <set>

#include <fmt/core.h>

#include "agent/sandbox.h"
#include "agent/store.h"
#include "base/error.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"

namespace surefoot::cli {
namespace {

// Looking creates nothing: until there is a file, the store is an empty one in memory.
agent::Store open_store(const std::optional<std::string>& file) {
    const std::filesystem::path path = file ? std::filesystem::path(*file) : agent::default_store();
    const bool exists = std::filesystem::exists(path);
    if (file && !exists) throw Error(ErrorCode::NotFound, fmt::format("there is no conversation store {}", *file));
    return agent::Store(exists && !std::filesystem::is_empty(path) ? path : "");
}

std::string text_of(const Json& object, const char* key) {
    const Json value = object.value(key, Json(""));
    return value.is_string() ? value.get<std::string>() : dump_compact(value);
}

std::string describe(const Json& entry) {
    const auto field = [&](const char* key) { return text_of(entry, key); };
    const std::string kind = field("kind");
    if (kind == "message") {
        std::string text = entry.contains("reasoning") ? fmt::format("reasoning: {}\n", field("reasoning")) : "";
        if (!field("content").empty()) text += fmt::format("{}: {}\n", field("role"), field("content"));
        for (const Json& call : entry.value("calls", Json::array()))
            text += fmt::format("call: {} {}\n", text_of(call, "name"), text_of(call, "arguments"));
        return text;
    }
    if (kind == "settings") return fmt::format("model: {}\ntools: {}\n", field("model"), field("tools"));
    if (kind == "permission") {
        return fmt::format("permission: {} {} ({})\n", field("name"), field("allowed") == "true" ? "allowed" : "denied",
                           field("by"));
    }
    if (kind == "call") return fmt::format("started: {}\n", field("name"));
    if (kind == "result") {
        const std::string status = field("status") == "ran" && field("is_error") == "true" ? "error" : field("status");
        return fmt::format("result{}: {}\n", status == "ran" ? "" : " (" + status + ")", field("result"));
    }
    if (kind == "compaction") {
        return fmt::format("compaction: {} tokens to {}\n{}", field("tokens_before"), field("tokens_after"),
                           entry.contains("summary") ? "summary: " + field("summary") + "\n" : "");
    }
    if (kind == "route") return fmt::format("route: {}, by {}\n", field("choice"), field("probabilities"));
    if (kind == "review") {
        std::string text = field("passed") == "true" ? "review: passed\n" : "";
        for (const Json& fault : entry.value("faults", Json::array()))
            text += fmt::format("review: breaks \"{}\": {}\n", text_of(fault, "rule"), text_of(fault, "reason"));
        return text;
    }
    if (kind == "outcome")
        return fmt::format("outcome: {}{}\n", field("outcome"),
                           field("reason") == "null" ? "" : "; " + field("reason"));
    return fmt::format("{}: {}{}\n", kind, field("content"), field("text"));
}

// A delegate's conversation stands where it was called.
void show(const Json& conversation, std::size_t indent) {
    const auto print = [&](const std::string& text) {
        std::vector<std::string_view> lines = split(text, '\n');
        lines.pop_back();  // every line has its end
        for (const std::string_view line : lines) print_result(fmt::format("{:{}}{}\n", "", indent, printable(line)));
    };
    const Json entries = conversation.value("entries", Json::array());
    const std::string name = text_of(conversation, "agent");
    print(fmt::format("conversation {}{}, begun {}\n", text_of(conversation, "id"), name.empty() ? "" : " of " + name,
                      entries.empty() ? "" : text_of(entries[0], "time")));
    std::set<std::string> shown;
    for (const Json& entry : entries) {
        print(describe(entry));
        if (entry.at("kind") != "call" || !shown.insert(text_of(entry, "call")).second) continue;
        for (const Json& child : conversation.at("delegated")) {
            if (text_of(child, "parent_call") == text_of(entry, "call")) show(child, indent + 4);
        }
    }
}

}  // namespace

int list_conversations(const std::optional<std::string>& store, bool json) {
    const std::vector<agent::Listing> listings = open_store(store).list();
    Json all = Json::array();
    for (const agent::Listing& each : listings) {
        all.push_back({{"id", each.id},
                       {"updated", each.updated},
                       {"state", each.state},
                       {"agent", each.provenance.agent},
                       {"model", each.provenance.model},
                       {"task", each.task}});
        if (json) continue;
        print_result(fmt::format("{}  {}Z  {:11}  {}\n", printable(each.id), printable(each.updated.substr(0, 19)),
                                 printable(each.state), one_line(each.task, 60)));
    }
    if (json) print_result(dump_compact(all) + "\n");
    if (!json && listings.empty()) print_note("There are no conversations; `surefoot agent` records them.\n");
    return exit_success;
}

int show_conversation(const std::optional<std::string>& store, const std::string& id) {
    const agent::Store opened = open_store(store);
    show(opened.describe(opened.find(id)), 0);
    return exit_success;
}

int export_conversation(const std::optional<std::string>& store, const std::string& id) {
    const agent::Store opened = open_store(store);
    print_result(opened.describe(opened.find(id)).dump(2, ' ', false, Json::error_handler_t::replace) + "\n");
    return exit_success;
}

int delete_conversations(const std::optional<std::string>& store, const std::vector<std::string>& ids) {
    const agent::Store opened = open_store(store);
    // One misspelt id deletes nothing.
    std::set<std::string> found;
    for (const std::string& id : ids) opened.require_own(*found.insert(opened.find(id)).first);
    for (const std::string& id : found) {
        opened.remove(id);
        agent::Sandbox(id).discard();
        print_note(fmt::format("deleted {}\n", id));
    }
    return exit_success;
}

}  // namespace surefoot::cli
