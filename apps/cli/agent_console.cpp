#include "cli/agent_console.h"

#include <termios.h>
#include <unistd.h>

#include <cerrno>
#include <optional>
#include <utility>

#include <fmt/core.h>

#include "base/json.h"
#include "base/text.h"
#include "cli/console.h"
#include "cli/standard_input.h"

namespace surefoot::cli {
namespace {

constexpr std::size_t line_width = 200;

// Byte by byte, so that nothing meant for the line editor is taken.
std::optional<std::string> read_line(const std::function<bool()>& stopped) {
    std::string line;
    while (!stopped()) {
        if (!input_within(100)) continue;
        char byte = 0;
        const auto count = read(STDIN_FILENO, &byte, 1);
        if (count < 0 && errno == EINTR) continue;
        if (count <= 0) break;
        if (byte == '\n') return line;
        line += byte;
    }
    return std::nullopt;
}

std::string value_in_words(const Json& value) {
    return value.is_string() ? value.get<std::string>() : dump_spaced(value);
}

// A person gets the values, and a log gets them as JSON.
std::string call_in_brief(const Json& event) {
    const Json& arguments = event.at("arguments");
    std::string text = event.at("name");
    if (isatty(STDERR_FILENO) == 0) return text + " " + dump_spaced(arguments);
    for (const auto& [key, value] : arguments.items())
        text += arguments.size() == 1 ? " " + value_in_words(value)
                                      : fmt::format(" {}={}", key, one_line(value_in_words(value), 40));
    return text;
}

// Nobody is asked to allow what they have not seen in full. Every line has a margin, so none can pass for ours.
std::string details_of(const Json& event) {
    const Json& arguments = event.at("arguments");
    if (event.contains("diff")) {
        return fmt::format("  {}\n{}", one_line(arguments.at("path").get<std::string>(), std::string::npos),
                           coloured_diff(event.at("diff").get<std::string>(), STDERR_FILENO));
    }
    std::string text;
    for (const auto& [key, value] : arguments.items()) {
        std::string margin = key == "command" ? "  $ " : fmt::format("  {}: ", one_line(key, line_width));
        const std::string whole = printable(value_in_words(value));
        for (const std::string_view line : split(whole, '\n'))
            text += fmt::format("{}{}\n", std::exchange(margin, "  | "), line);
    }
    return text;
}

}  // namespace

bool can_ask() { return isatty(STDIN_FILENO) != 0 && isatty(STDERR_FILENO) != 0; }

AgentConsole::AgentConsole(std::function<bool()> stopped)
    : stopped_(std::move(stopped)), live_(isatty(STDOUT_FILENO) != 0) {}

Json AgentConsole::on_event(const Json& event) {
    const std::string kind = event.at("event");
    const bool is_first_agent = event.at("depth") == 0;
    if (kind == "start" && is_first_agent) {
        streamed_.clear();
        const std::string id = event.at("conversation");
        if (std::exchange(conversation_, id) != id) note(event, "conversation " + id);
    } else if (kind == "before_generation") {
        streamed_.clear();
    } else if (kind == "reasoning") {
        stream(event.at("text"), false);
    } else if (kind == "text" && live_ && is_first_agent) {
        streamed_ += event.at("text").get<std::string>();
        stream(event.at("text"), true);
    } else if (kind == "after_generation") {
        const std::string content = event.at("content");
        end_line();
        if (!event.at("calls").empty() && !content.empty() && streamed_.empty())
            note(event, one_line(content, line_width));
    } else if (kind == "before_tool") {
        note(event, "> " + one_line(call_in_brief(event), line_width));
    } else if (kind == "after_tool") {
        show_result(event);
    } else if (kind == "route") {
        note(event, "routed to " + event.at("choice").get<std::string>());
    } else if (kind == "review") {
        if (event.at("passed") == true) note(event, "critic: passed");
        for (const Json& fault : event.at("faults")) {
            note(event, one_line(fmt::format("critic: breaks \"{}\": {}", fault.at("rule").get<std::string>(),
                                             fault.at("reason").get<std::string>()),
                                 2 * line_width));
        }
    } else if (kind == "compaction") {
        note(event, fmt::format("the context was {} from {} tokens to {}",
                                event.at("summary").is_null() ? "pruned" : "summarised",
                                dump_compact(event.at("tokens_before")), dump_compact(event.at("tokens_after"))));
    }
    return kind == "permission" ? ask(event) : Json();
}

void AgentConsole::show_result(const Json& event) {
    const std::string status = event.at("status");
    const std::string result = one_line(event.at("result").get<std::string>(), line_width);
    if (status == "ran") {
        note(event, (event.at("is_error") == true ? "< error: " : "< ") + result);
        return;
    }
    note(event, fmt::format("< {}: {}", status, result));
}

Json AgentConsole::ask(const Json& event) {
    const std::string name = event.at("name");
    print_note(details_of(event));
    if (event.at("may_have_run") == true) note(event, "This call was interrupted before, and may already have run.");
    // What was typed before the call was shown is no answer to it.
    tcflush(STDIN_FILENO, TCIFLUSH);
    for (;;) {
        print_note(fmt::format("Allow {}? [y] once, [a] always, [r] remember for this workspace, [N] no: ", name));
        const std::optional<std::string> line = read_line(stopped_);
        if (!line) {
            print_note("\n");
            return {};
        }
        const std::string word = lower_case(trim(*line));
        if (word == "y" || word == "yes" || word == "o" || word == "once") return {{"decision", "once"}};
        if (word == "a" || word == "always") return {{"decision", "always"}};
        if (word == "r" || word == "remember") {
            note(event, fmt::format("remembering {}; `surefoot permissions` lists and revokes",
                                    one_line(event.at("pattern").get<std::string>(), line_width)));
            return {{"decision", "remember"}};
        }
        if (word.empty() || word == "n" || word == "no") return {{"decision", "no"}};
    }
}

void AgentConsole::print_answer(const std::string& answer) {
    end_line();
    if (!live_) print_result(answer + "\n");
    if (live_ && answer != streamed_) print_result(printable(answer) + "\n");
}

void AgentConsole::stream(const std::string& text, bool as_result) {
    if (as_result != open_line_is_result_) end_line();
    (as_result ? print_result : print_note)(printable(text));
    open_line_ = true;
    open_line_is_result_ = as_result;
}

void AgentConsole::end_line() {
    if (std::exchange(open_line_, false)) (open_line_is_result_ ? print_result : print_note)("\n");
}

void AgentConsole::note(const Json& event, const std::string& line) {
    end_line();
    const std::size_t depth = event.at("depth");
    const std::string who = depth > 0 ? fmt::format("[{}] ", event.at("agent").get<std::string>()) : "";
    print_note(fmt::format("{:{}}{}{}\n", "", 2 * depth, who, line));
}

}  // namespace surefoot::cli
