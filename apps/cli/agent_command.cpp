// `surefoot agent MODEL [TASK]`
#include <algorithm>

#include <fmt/core.h>

#include "agent/agent.h"
#include "base/text.h"
#include "cli/agent_console.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/display.h"
#include "cli/interrupts.h"
#include "cli/line_editor.h"
#include "cli/session.h"
#include "cli/standard_input.h"
#include "constraint/schema_file.h"

namespace surefoot::cli {
namespace {

// In the form in which it is merged with an agent's file, and stored with the conversation.
Json sampling_of(const RequestFlags& request) {
    Json sampling = Json::object();
    for (const RequestFlag& number : request.numbers) {
        const auto store = [&](auto value) { sampling[number.field] = value; };
        if (!number.values.empty()) std::visit(store, number_of(number.flag, number.values.back()));
    }
    for (const auto& [field, value, given] : request.switches) {
        if (given) sampling[field] = value;
    }
    for (const auto& [token, term] : bias_of(request).terms) sampling["logit_bias"][std::to_string(token)] = term;
    return sampling;
}

agent::Options options_of(const RequestFlags& request, const AgentFlags& flags) {
    if (flags.store == "") throw Error::at("--store", "must name a file");
    agent::Options options{.system = request.system,
                           .sampling = sampling_of(request),
                           .workspace = flags.workspace,
                           .allow = flags.allow,
                           .deny = flags.deny,
                           .ask = can_ask(),
                           .require_tool = flags.require_tool,
                           .store = flags.store ? std::filesystem::path(*flags.store) : agent::default_store(),
                           .resume = flags.resume,
                           .wording = flag_wording()};
    for (const auto& [flag, field, values] : flags.numbers) {
        if (!values.empty()) agent::set_limit(options, field, real_of(flag, values.back()));
    }
    for (const std::string& file : flags.mcp_config) agent::add_servers(options, mcp::read_server_file(file));
    if (flags.agent) options.team = agent::read_team(*flags.agent);
    if (request.schema) options.schema = read_schema_file(*request.schema);
    if (request.json) options.schema = {{"type", "object"}};
    if (!flags.tools.empty()) options.builtin_tools = flags.tools;
    agent::require_usable(options);
    return options;
}

Wording flags_by_option(const RequestFlags& request, const AgentFlags& flags) {
    Wording names{{"schema", request.schema.value_or("schema")},
                  {"builtin_tools", "--tool"},
                  {"mcp_config", "--mcp-config"},
                  {"require_tool", "--require-tool"}};
    for (const char* key : {"allow", "deny", "system", "workspace", "store"}) names[key] = std::string("--") + key;
    for (const auto* numbers : {&flags.numbers, &request.numbers}) {
        for (const RequestFlag& number : *numbers) {
            if (!number.values.empty()) names[number.field] = number.flag;
        }
    }
    return names;
}

class Session {
public:
    Session(const ModelFlags& model, const RequestFlags& request, agent::Options options)
        : stats_(request.stats), seconds_(options.limits.seconds), agent_(std::move(options)) {
        service_ = open_service(model, agent_.depth());
        agent_.set_hook([this](const Json& event) { return console_.on_event(event); });
    }

    int run(const std::optional<std::string>& task) {
        catch_interrupts(true);
        catch_termination(true);
        clock_ = {};
        const agent::Outcome outcome = agent_.run(*service_, task, interrupted);
        catch_termination(false);
        console_.end_line();
        if (outcome.ending == agent::Ending::Done) console_.print_answer(outcome.text);
        if (stats_)
            print_note(fmt::format("replies: {}\n{}", outcome.steps, describe(outcome.timings, service_->engine())));
        if (outcome.ending == agent::Ending::Done) return exit_success;
        const bool failed = outcome.ending == agent::Ending::Failed;
        print_note(fmt::format("{}: {}\nto go on, give your options and --resume {}\n", failed ? "error" : "stopped",
                               printable(outcome.text), outcome.conversation));
        return failed ? exit_error : exit_negative;
    }

private:
    bool stats_;
    std::optional<double> seconds_;
    Stopwatch clock_;
    AgentConsole console_{[this] { return interrupted() || (seconds_ && clock_.ms() >= 1000 * *seconds_); }};
    agent::Agent agent_;
    std::unique_ptr<Service> service_;
};

int converse(Session& session) {
    LineEditor editor;
    if (editor.is_terminal())
        print_note("Ctrl-C stops a task, /continue goes on with it, and /exit or Ctrl-D leaves.\n");
    int status = exit_success;
    // In a script, Ctrl-C means all of the tasks.
    while (!terminated() && (editor.is_terminal() || !interrupted())) {
        catch_interrupts(false);
        const std::optional<std::string> line = editor.read();
        if (!line || *line == "/exit") break;
        if (trim(*line).empty()) continue;
        try {
            status = std::max(status, session.run(*line == "/continue" ? std::nullopt : line));
        } catch (const Error& error) {
            // These belong to one line. Anything else would fail for every task.
            if (error.code() != ErrorCode::ContextOverflow && *line != "/continue") throw;
            print_note(fmt::format("error: {}\n", error.worded(flag_wording()).what()));
            status = exit_error;
        }
    }
    return editor.is_terminal() && !terminated() ? exit_success : status;
}

int run_tasks(const ModelFlags& model, const RequestFlags& request, const AgentFlags& flags,
              const std::optional<std::string>& argument) {
    const std::optional<std::string> task = argument ? std::optional(read_prompt(argument, request)) : std::nullopt;
    if (task && trim(*task).empty()) throw Error(ErrorCode::InvalidInput, "the task is empty");
    agent::Options options = options_of(request, flags);
    for (const auto& [option, flag] : flags_by_option(request, flags)) {
        if (std::ranges::count(flags.defaulted, flag) > 0) options.defaults.insert(option);
    }
    Session session(model, request, std::move(options));
    if (task) return session.run(task);
    if (!flags.resume) return converse(session);
    const int status = session.run(std::nullopt);
    if (can_ask()) return converse(session);
    // A pipe that a script merely left open must not hold it up.
    return input_within(0) ? std::max(status, converse(session)) : status;
}

}  // namespace

int run_agent(const ModelFlags& model, const RequestFlags& request, const AgentFlags& flags,
              const std::optional<std::string>& task) {
    try {
        return run_tasks(model, request, flags, task);
    } catch (const Error& error) {
        throw error.worded(flags_by_option(request, flags));
    }
}

}  // namespace surefoot::cli
