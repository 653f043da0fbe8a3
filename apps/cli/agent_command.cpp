// `surefoot agent MODEL [TASK]`
#include <algorithm>

#include <fmt/core.h>

#include "agent/agent.h"
#include "base/text.h"
#include "cli/agent_console.h"
#include "cli/agent_setup.h"
#include "cli/changes_command.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/display.h"
#include "cli/interrupts.h"
#include "cli/line_editor.h"
#include "cli/progress_bar.h"
#include "cli/slash_commands.h"
#include "cli/standard_input.h"

namespace surefoot::cli {
namespace {

void note_unasked(const agent::Outcome& outcome) {
    if (outcome.unasked.empty() || can_ask()) return;
    std::string flags;
    for (const std::string& pattern : outcome.unasked) flags += " --allow " + shell_word(pattern);
    print_note(printable("calls were denied, since there is no terminal to ask on; to allow them, add" + flags + "\n"));
}

class Session {
public:
    Session(const ModelFlags& model, const RequestFlags& request, const AgentFlags& flags, agent::Options options)
        : stats_(request.stats), seconds_(options.limits.seconds), agent_(std::move(options)) {
        models_ = open_team_models({agent_.team()}, model, flags, agent_.depth());
        agent_.set_hook([this](const Json& event) { return console_.on_event(event); });
    }

    int run(const std::optional<std::string>& task) {
        catch_interrupts(true);
        catch_termination(true);
        clock_ = {};
        const agent::Outcome outcome = agent_.run(models_, task, interrupted);
        catch_termination(false);
        console_.end_line();
        if (outcome.ending == agent::Ending::Done) console_.print_answer(outcome.text);
        if (outcome.changes) announce_changes(*outcome.changes, outcome.conversation);
        figures_ = [this, outcome] {
            return fmt::format("replies: {}\n{}", outcome.steps,
                               describe(outcome.timings, models_(agent_.team().lead.model)->engine()));
        };
        if (stats_) print_note(figures_());
        note_unasked(outcome);
        if (outcome.review && !outcome.review->passed()) {
            print_note(
                fmt::format("the answer did not pass the critic:\n{}\n", printable(outcome.review->complaints())));
            return exit_negative;
        }
        if (outcome.ending == agent::Ending::Done) return exit_success;
        const bool failed = outcome.ending == agent::Ending::Failed;
        print_note(fmt::format("{}: {}\nto go on, give your options and --resume {}\n", failed ? "error" : "stopped",
                               printable(outcome.text), outcome.conversation));
        return failed ? exit_error : exit_negative;
    }

    Talk talk() {
        return {[this] { return agent_.team().lead.prompt; },
                [this](const std::string& text) { agent_.set_system(text); }, [this] { return agent_.messages(); },
                [this] { return figures_ ? figures_() : ""; }};
    }

private:
    bool stats_;
    std::function<std::string()> figures_;  // of the last task
    std::optional<double> seconds_;
    Stopwatch clock_;
    AgentConsole console_{[this] { return interrupted() || (seconds_ && clock_.ms() >= 1000 * *seconds_); }};
    agent::Agent agent_;
    agent::Models models_;
};

int converse(Session& session, const RequestFlags& request) {
    LineEditor editor(!request.no_history);
    const SlashCommands commands(session.talk(), {{"/continue", "", "Go on with a task that was stopped"}},
                                 editor.is_terminal());
    if (editor.is_terminal()) print_note("/help lists the commands. Ctrl-C stops a task, and Ctrl-D leaves.\n");
    int status = exit_success;
    // In a script, Ctrl-C means all of the tasks.
    while (!terminated() && (editor.is_terminal() || !interrupted())) {
        catch_interrupts(false);
        const std::optional<std::string> line = editor.read();
        if (!line || *line == "/exit") break;
        if (trim(*line).empty()) continue;
        bool is_task = false;
        try {
            if (commands.run(*line)) continue;
            is_task = *line != "/continue";
            status = std::max(status, session.run(*line == "/continue" ? std::nullopt : line));
        } catch (const Error& error) {
            // These belong to one line. Anything else would fail for every task.
            if (error.code() != ErrorCode::ContextOverflow && is_task) throw;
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
    agent::Options options =
        agent_options_of(request, flags, flags.agents.empty() ? std::nullopt : std::optional(flags.agents.back()));
    options.ask = can_ask();
    options.stored_permissions = true;
    options.prefill = show_prefill;
    Session session(model, request, flags, std::move(options));
    if (task) return session.run(task);
    if (!flags.resume) return converse(session, request);
    const int status = session.run(std::nullopt);
    if (can_ask()) return converse(session, request);
    // A pipe that a script merely left open must not hold it up.
    return input_within(0) ? std::max(status, converse(session, request)) : status;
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
