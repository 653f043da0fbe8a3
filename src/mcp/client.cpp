#include "mcp/client.h"

#include <algorithm>
#include <map>
#include <set>
#include <thread>
#include <utility>

#include <fmt/core.h>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "mcp/connection.h"
#include "mcp/content.h"
#include "mcp/headers.h"
#include "mcp/message.h"

namespace surefoot::mcp {
namespace {

using namespace std::chrono_literals;
using Kind = Reply::Kind;

constexpr int most_pages = 1000;
constexpr std::size_t most_tools = 10000;
constexpr int most_rounds = 16;  // of one call whose server asks for more input

}  // namespace

struct Client::State {
    explicit State(ServerConfig given) : config(std::move(given)), redactor(config), connection(config, redactor) {}

    std::string about(std::string_view news) const {
        return fmt::format("MCP server \"{}\" {}", config.name, redactor.clean(news, 2000));
    }
    [[noreturn]] void fail(ErrorCode code, std::string_view cause) const { throw Error(code, about(cause)); }
    void warn(std::string_view news) const { log(LogLevel::Warning, about(news)); }

    Json result_of(Reply reply) const {
        if (reply.kind != Kind::Result) fail(ErrorCode::Network, reply.cause);
        return std::move(reply.value);
    }

    void open(const Cancelled& cancelled) {
        Reply reply;
        try {
            reply = connection.open(cancelled);
        } catch (const Error& error) {
            const bool is_line =
                error.code() == ErrorCode::NotFound && config.command.size() == 1 && contains(config.command[0], " ");
            throw Error(error.code(), fmt::format("MCP server \"{}\": {}{}", config.name, redactor.clean(error.what()),
                                                  is_line ? " (its arguments belong in \"args\")" : ""));
        }
        // A connection that was already open gives no result.
        if (const Json result = result_of(std::move(reply)); !result.is_null())
            instructions = text_of(result, "instructions");
    }

    // A server that went away between two requests costs nothing.
    Reply request(const std::string& method, const Json& params, const Headers& headers, const Cancelled& cancelled) {
        for (bool first = true;; first = false) {
            open(cancelled);
            if (cancelled && cancelled()) return {Kind::GivenUp, {}, "was not asked: the request was cancelled"};
            Reply reply = connection.request(method, params, headers, cancelled);
            if (reply.kind != Kind::Unsent || !first) return reply;
            log(LogLevel::Info, about(reply.cause + "; connecting again"));
        }
    }

    bool is_wanted(const std::string& tool) const {
        const auto& included = config.included_tools;
        return (!included || std::ranges::count(*included, tool) > 0) &&
               std::ranges::count(config.excluded_tools, tool) == 0;
    }

    void warn_of_absent(const std::vector<std::string>& named, const std::set<std::string>& listed) const {
        for (const std::string& tool : named) {
            if (!listed.contains(tool)) warn(fmt::format("has no tool \"{}\", which its entry names", tool));
        }
    }

    // Throws for a tool that cannot be used.
    ToolInfo read_tool(const Json& listed) {
        ToolInfo tool{text_of(listed, "name"), text_of(listed, "description"), member(listed, "inputSchema")};
        if (tool.description.empty()) tool.description = text_of(listed, "title");
        if (tool.input_schema.is_null() || tool.input_schema == Json::array()) tool.input_schema = {{"type", "object"}};
        if (!tool.input_schema.is_object()) throw Error(ErrorCode::InvalidInput, "its inputSchema is not an object");
        if (text_of(member(listed, "execution"), "taskSupport") == "required") {
            throw Error(ErrorCode::Unsupported, "it runs only as an MCP task");
        }
        if (connection.is_modern() && !config.url.empty()) mirrored[tool.name] = mirrored_arguments(tool.input_schema);
        return tool;
    }

    Reply call(const Json& params, const Cancelled& cancelled) {
        const auto marks = mirrored.find(text_of(params, "name"));
        const Headers headers =
            marks != mirrored.end() ? headers_of(marks->second, member(params, "arguments")) : Headers{};
        return request("tools/call", params, headers, cancelled);
    }

    // Makes `params` those of the next round of a call that needs input.
    void supply_input(const Json& result, Json& params) const {
        params.erase("inputResponses");
        params.erase("requestState");
        const Json& requests = member(result, "inputRequests");
        for (auto asked = requests.begin(); requests.is_object() && asked != requests.end(); ++asked) {
            Json answer = connection.answer_to(*asked);
            if (answer.is_null()) {
                fail(ErrorCode::Unsupported,
                     fmt::format("needs input that surefoot does not give ({}) {}", text_of(*asked, "method"),
                                 text_of(member(*asked, "params"), "message")));
            }
            params["inputResponses"][asked.key()] = std::move(answer);
        }
        if (result.contains("requestState")) params["requestState"] = member(result, "requestState");
    }

    ServerConfig config;
    Redactor redactor;
    Connection connection;
    std::string instructions;
    std::map<std::string, std::vector<MirroredArgument>> mirrored;  // by tool
};

Client::Client(ServerConfig config) : state_(std::make_unique<State>(std::move(config))) {}

Client::~Client() = default;

const std::string& Client::name() const { return state_->config.name; }

std::string Client::revision() const { return state_->connection.revision(); }

const std::string& Client::instructions() const { return state_->instructions; }

std::vector<ToolInfo> Client::list_tools(const Cancelled& cancelled) {
    State& state = *state_;
    std::vector<ToolInfo> tools;
    std::set<std::string> names;
    std::set<std::string> cursors;
    Json params = Json::object();
    for (int pages = 0; pages < most_pages && names.size() <= most_tools; ++pages) {
        Reply reply = state.request("tools/list", params, {}, cancelled);
        if (reply.kind == Kind::Failed && member(reply.value, "code") == method_not_found) {
            state.warn("has no tools");
            return tools;
        }
        const Json page = state.result_of(std::move(reply));
        if (!member(page, "tools").is_array())
            state.fail(ErrorCode::Network, "answered tools/list without a list of tools");

        const std::size_t known = names.size();
        for (const Json& listed : member(page, "tools")) {
            const std::string name = text_of(listed, "name");
            try {
                if (name.empty()) throw Error(ErrorCode::InvalidInput, "it has no name");
                if (names.insert(name).second && state.is_wanted(name)) tools.push_back(state.read_tool(listed));
            } catch (const Error& error) {
                state.warn(fmt::format("has a tool \"{}\" that is left out: {}", name, error.what()));
            }
        }

        const Json& cursor = member(page, "nextCursor");
        const bool repeats = !cursors.insert(dump_compact(cursor)).second && names.size() == known;
        if (repeats) state.warn("repeats a page of its tools, so the list ends there");
        if (cursor.is_null() || repeats) {
            state.warn_of_absent(state.config.included_tools.value_or(std::vector<std::string>{}), names);
            state.warn_of_absent(state.config.excluded_tools, names);
            return tools;
        }
        params["cursor"] = cursor;
    }
    state.fail(ErrorCode::TooLarge,
               fmt::format("lists more than {} tools or {} pages of them", most_tools, most_pages));
}

CallResult Client::call(const std::string& tool, const Json& arguments, const Cancelled& cancelled) {
    State& state = *state_;
    Json params{{"name", tool}, {"arguments", arguments.is_null() ? Json::object() : arguments}};
    for (int round = 0; round < most_rounds; ++round) {
        Reply reply = state.call(params, cancelled);
        // The call was refused before it ran, and the tool's schema may have changed.
        if (reply.kind == Kind::Failed && member(reply.value, "code") == header_mismatch && !state.config.url.empty()) {
            list_tools(cancelled);
            reply = state.call(params, cancelled);
        }
        if (reply.kind != Kind::Result && reply.kind != Kind::Unsent && reply.value.is_null())
            throw Unanswered(ErrorCode::Network, state.about(reply.cause));
        const Json result = state.result_of(std::move(reply));
        const std::string type = text_of(result, "resultType");
        if (type.empty() || type == "complete")
            return {text_of_result(result), member(result, "isError") == true, images_of_result(result)};
        if (type != "input_required")
            state.fail(ErrorCode::Unsupported, fmt::format("gave a result of the type \"{}\"", type));
        state.supply_input(result, params);
        // A server that asks for nothing only wants to be asked again later.
        if (!params.contains("inputResponses")) std::this_thread::sleep_for(std::min(round * 50ms, 250ms));
    }
    state.fail(ErrorCode::TooLarge, fmt::format("still needs input after {} rounds", most_rounds));
}

}  // namespace surefoot::mcp
