// `surefoot mcp MODEL`: the model, and named agents, as the tools of an MCP server on standard input and output.
#include <algorithm>
#include <chrono>

#include <fmt/core.h>

#include "agent/agent.h"
#include "base/text_file.h"
#include "cli/agent_setup.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/session.h"
#include "extract/extractor.h"
#include "mcp/server.h"
#include "protocol/options.h"

namespace surefoot::cli {
namespace {

constexpr const char* instructions =
    "These tools run a language model on the user's own machine, so the text that they are given stays there. "
    "The model is small and remembers nothing between calls: give it one clear task, with all that it needs.";

constexpr const char* ask_parameters = R"({"type": "object", "required": ["prompt"], "additionalProperties": false,
    "properties": {"prompt": {"type": "string", "description": "The question, with any text that it is about"},
                   "system": {"type": "string", "description": "How to behave"}}})";
constexpr const char* extract_parameters = R"({"type": "object", "required": ["text", "schema"],
    "additionalProperties": false,
    "properties": {"text": {"type": "string", "description": "The document, of any length"},
                   "schema": {"type": "object", "description": "The record's JSON Schema"},
                   "system": {"type": "string", "description": "How to read the document"}}})";
constexpr const char* task_parameters = R"({"type": "object", "required": ["task"], "additionalProperties": false,
    "properties": {"task": {"type": "string", "description": "Everything that the agent needs to know"}}})";

void stop_if_cancelled(const mcp::CallControl& control) {
    if (control.cancelled()) throw Error(ErrorCode::Busy, "the call was cancelled");
}

// The operator's system message stays, and the caller's follows it.
ChatRequest with_system(ChatRequest request, Fields& arguments) {
    const std::optional<std::string> system = arguments.text("system");
    if (system && request.messages.empty()) request.messages.push_back({Role::System});
    if (system) request.messages.front().parts.emplace_back(TextPart{*system});
    return request;
}

mcp::ServedResult ask(Service& service, const ChatRequest& defaults, Fields arguments,
                      const mcp::CallControl& control) {
    ChatRequest request = with_system(defaults, arguments);
    request.messages.push_back(Message::of(Role::User, arguments.required_text("prompt")));
    arguments.refuse_others();
    request.options.stream = true;
    Exchange exchange = service.start(request);
    while (!exchange.wait_until(std::chrono::steady_clock::now() + std::chrono::milliseconds(50)) || exchange.next()) {
        stop_if_cancelled(control);
        const std::size_t tokens = exchange.reply().first().tokens.size();
        control.progress(tokens == 0 ? "reading" : fmt::format("{} tokens written", tokens));
    }
    const Reply::Choice& answer = exchange.reply().first();
    return {answer.text + (answer.complete() ? "" : "\n[The answer was cut short]")};
}

mcp::ServedResult extract_record(Service& service, const ChatRequest& defaults, Fields arguments,
                                 const mcp::CallControl& control) {
    ChatRequest request = with_system(defaults, arguments);
    const std::string text = arguments.required_text("text");
    const Json* schema = arguments.find("schema");
    if (schema == nullptr) throw arguments.error("schema", "is required");
    arguments.refuse_others();
    request.options.constraint = schema_at(*schema, "schema");
    const extract::Record record = extract::Extractor(service, request).extract(text, [&] {
        stop_if_cancelled(control);
        control.progress("extracting");
    });
    const Json whole{{"record", parse_json(record.json, "the record")}};
    return {dump_spaced(whole), whole};
}

// The diff stays here, since it may hold what the workspace is meant to keep private.
mcp::ServedResult report_of(const agent::Outcome& outcome) {
    const bool done = outcome.ending == agent::Ending::Done;
    mcp::ServedResult result{done ? outcome.text : "The agent gave no answer: " + outcome.text, json_of(outcome),
                             !done};
    if (outcome.review && !outcome.review->passed()) result.text += "\n\n" + outcome.review->warning();
    if (!outcome.changes || outcome.changes->empty()) return result;
    for (Json& change : result.structured["changes"]) change.erase("diff");
    result.text +=
        fmt::format("\n\nIts changes wait for the user, who can review them with `surefoot changes show {}`.",
                    outcome.conversation);
    return result;
}

// Each call is a conversation of its own.
mcp::ServedResult run_task(const agent::Options& options, const agent::Models& models, Fields arguments,
                           const mcp::CallControl& control) {
    const std::string task = arguments.required_text("task");
    arguments.refuse_others();
    agent::Agent agent(options);
    agent.set_hook([&](const Json& event) {
        const std::string who = event.at("agent");
        control.progress(event.contains("name") ? who + " calls " + event["name"].get<std::string>()
                                                : who + " is working");
        return Json();
    });
    return report_of(agent.run(models, task, control.cancelled));
}

int serve_tools(const ModelFlags& model, const RequestFlags& request, const AgentFlags& flags) {
    const ChatRequest defaults = chat_request_of(request);
    std::vector<agent::Team> teams;
    agent::Models models;
    const auto on_model = [&](auto action) {
        return [&, action](const Json& arguments, const mcp::CallControl& control) {
            return action(*models(""), defaults, Fields(arguments, ""), control);
        };
    };
    std::vector<mcp::ServedTool> tools{
        {{"ask", "Asks a language model on the user's machine, and returns its answer.",
          parse_json(ask_parameters, "ask")},
         on_model(ask),
         true},
        {{"extract", "Turns a text into a record that satisfies a JSON Schema, with a model on the user's machine.",
          parse_json(extract_parameters, "extract")},
         on_model(extract_record),
         true}};
    // --system is for those two, and would replace every agent's prompt.
    RequestFlags for_agents = request;
    for_agents.system.reset();
    for (const std::string& name : flags.agents) {
        const agent::Options options = agent_options_of(for_agents, flags, name);
        const agent::Profile& lead = teams.emplace_back(agent::Agent(options).team()).lead;
        const std::string tool = "agent_" + lead.name;
        if (std::ranges::any_of(tools, [&](const mcp::ServedTool& other) { return other.info.name == tool; }))
            throw Error(ErrorCode::InvalidInput, fmt::format("two agents are named {}; rename one", lead.name));
        tools.push_back(
            {{tool, lead.description.empty() ? "Gives a task to an agent on the user's machine." : lead.description,
              parse_json(task_parameters, tool)},
             [&models, options](const Json& arguments, const mcp::CallControl& control) {
                 return run_task(options, models, Fields(arguments, ""), control);
             }});
    }
    models = open_team_models(teams, model, flags, model.parallel);
    models("")->prompt_length({.messages = {Message::of(Role::User, ".")}, .options = defaults.options});

    mcp::Server server(std::move(tools), instructions, print_result);
    ByteReader input("-");
    print_note("serving MCP on standard input and output\n");
    for (std::string bytes; !(bytes = input.next()).empty();) server.receive(bytes);
    return exit_success;
}

}  // namespace

int serve_mcp(const ModelFlags& model, const RequestFlags& request, const AgentFlags& flags) {
    try {
        return serve_tools(model, request, flags);
    } catch (const Error& error) {
        throw error.worded(flags_by_option(request, flags));
    }
}

}  // namespace surefoot::cli
