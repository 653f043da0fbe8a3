#include "agent/toolbox.h"

#include <algorithm>
#include <future>
#include <map>
#include <set>
#include <utility>

#include <fmt/core.h>

#include "agent/pattern.h"
#include "agent/transcript.h"
#include "base/log.h"
#include "base/text.h"
#include "constraint/canonical.h"

namespace surefoot::agent {
namespace {

constexpr std::size_t longest_name = 120;  // leaves room for a number that tells two apart
constexpr std::size_t instruction_bytes = 4096;

// Letters, digits and a few marks, which every format of calls can write bare.
std::string plain_name(std::string name) {
    name.resize(std::min(name.size(), longest_name));
    for (char& byte : name) {
        const bool is_letter = is_upper(byte) || (byte >= 'a' && byte <= 'z');
        if (!is_letter && !is_digit(byte) && !contains("_-./:", {&byte, 1})) byte = '_';
    }
    return name;
}

Offer offer_of(Tool tool) {
    Json& parameters = tool.parameters;
    parameters = with_empty_values_mended(std::move(parameters));
    if (parameters.empty()) parameters = {{"properties", Json::object()}};
    const Json type = parameters.is_object() ? parameters.value("type", Json("object")) : Json();
    if (std::find(type.begin(), type.end(), "object") == type.end())
        throw Error(ErrorCode::InvalidInput, "its parameters must be the schema of an object");
    parameters["type"] = "object";
    // MCP's servers write this for a tool without arguments, and small models would invent some.
    const auto is_set = [&](const char* keyword) { return !parameters.value(keyword, Json()).empty(); };
    const auto others = {"properties", "patternProperties", "required", "minProperties", "allOf", "anyOf", "oneOf",
                         "$ref"};
    if (parameters.contains("properties") && std::ranges::none_of(others, is_set))
        parameters.emplace("additionalProperties", false);
    const Schema schema(parameters);
    const std::string full_name = plain_name(tool.server.empty() ? tool.name : tool.server + "__" + tool.name);
    return {.tool = std::move(tool), .name = full_name, .full_name = full_name, .schema = schema};
}

Tool tool_of(const std::shared_ptr<mcp::Client>& client, const mcp::ToolInfo& info) {
    const auto run = [client, name = info.name](const Json& arguments, const Cancelled& cancelled) {
        mcp::CallResult result = client->call(name, arguments, cancelled);
        Result given{std::move(result.text), result.is_error};
        for (auto& [base64, note] : result.images) given.images.push_back({std::move(base64), std::move(note)});
        return given;
    };
    return {info.name, info.description, info.input_schema, run, client->name()};
}

}  // namespace

bool Offer::is_named_by(const std::string& pattern) const {
    if (contains(pattern, "__")) return matches(pattern, name) || matches(pattern, full_name);
    // The server's name must not make a match: *search* is not meant for elasticsearch__delete.
    return matches(pattern, name) && matches(pattern, plain_name(tool.name));
}

bool Offer::is_covered_by(const std::string& pattern) const {
    return matches(pattern, name) || matches(pattern, full_name) || matches(pattern, tool.name) ||
           (!tool.server.empty() && matches(pattern, tool.server + "__" + tool.name));
}

void Toolbox::add(Tool tool, bool preapproved) {
    const std::string name = tool.name;
    if (name.empty() || plain_name(name) != name) {
        throw Error(ErrorCode::InvalidInput,
                    fmt::format("a tool's name must be 1 to {} letters, digits or marks among _-./: and not \"{}\"",
                                longest_name, name));
    }
    const auto takes_name = [&](const Offer& other) { return other.tool.server.empty() && other.name == name; };
    if (std::ranges::any_of(offers_, takes_name))
        throw Error(ErrorCode::InvalidInput, "there already is a tool named " + name);
    offers_.push_back(blaming("the tool " + name, [&] { return offer_of(std::move(tool)); }));
    offers_.back().preapproved = preapproved;
    name_offers();
}

void Toolbox::add_delegate(const Profile& delegate) {
    const Json task{{"type", "string"}, {"minLength", 1}, {"description", "Everything that the agent needs to know"}};
    add({.name = "agent_" + delegate.name,
         .description =
             std::string(trim("Gives a task to another agent, and returns its answer. " + delegate.description)),
         .parameters = {{"type", "object"}, {"properties", {{"task", task}}}, {"required", Json::array({"task"})}}},
        true);
    offers_.back().delegate = delegate.name;
}

void Toolbox::connect(const std::vector<mcp::ServerConfig>& servers, const Cancelled& cancelled) {
    std::vector<std::pair<std::shared_ptr<mcp::Client>, std::future<std::vector<mcp::ToolInfo>>>> starts;
    for (const mcp::ServerConfig& server : servers) {
        if (std::ranges::count(clients_, server.name, &mcp::Client::name) > 0) continue;
        const auto client = std::make_shared<mcp::Client>(server);
        starts.emplace_back(client, std::async(std::launch::async, [=] { return client->list_tools(cancelled); }));
    }
    std::vector<Error> failures;
    for (auto& [client, listing] : starts) {
        try {
            for (const mcp::ToolInfo& info : listing.get()) {
                try {
                    offers_.push_back(offer_of(tool_of(client, info)));
                    offers_.back().instructions = clip(trim(client->instructions()), instruction_bytes);
                } catch (const Error& error) {
                    log(LogLevel::Warning,
                        fmt::format("going on without the tool {} of {}: {}", info.name, client->name(), error.what()));
                }
            }
            clients_.push_back(client);
        } catch (const Error& error) {
            failures.push_back(error);
        }
    }
    name_offers();
    if (cancelled()) return;
    for (const Error& failure : failures) {
        if (clients_.empty() && &failure == &failures.back()) throw Error(failure);
        log(LogLevel::Warning, fmt::format("going on without a server: {}", failure.what()));
    }
}

void Toolbox::name_offers() {
    std::map<std::string, std::size_t> uses;
    std::set<std::string> taken;
    for (const Offer& offer : offers_) {
        ++uses[plain_name(offer.tool.name)];
        if (offer.tool.server.empty()) taken.insert(offer.name);
    }
    for (Offer& offer : offers_) {
        if (offer.tool.server.empty()) continue;
        // With two underscores in its own name, a tool could pass for another server's.
        const std::string own = plain_name(offer.tool.name);
        const std::string wanted = uses[own] > 1 || own.empty() || contains(own, "__") ? offer.full_name : own;
        offer.name = wanted;
        for (int number = 2; !taken.insert(offer.name).second; ++number)
            offer.name = fmt::format("{}_{}", wanted, number);
    }
}

Offers Toolbox::all() const {
    Offers offers;
    for (const Offer& offer : offers_) offers.push_back(&offer);
    return offers;
}

}  // namespace surefoot::agent
