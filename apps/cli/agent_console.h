// Shows an agent's work as it happens, and asks for permission on the terminal.
#pragma once

#include <functional>
#include <string>

#include "base/json_fwd.h"

namespace surefoot::cli {

// Whether somebody can both see a question and answer it.
bool can_ask();

class AgentConsole {
public:
    // A question is given up once `stopped` is true.
    explicit AgentConsole(std::function<bool()> stopped);

    // The agent's hook.
    Json on_event(const Json& event);

    // Standard output gets the answer and, unless it is a terminal, nothing else.
    void print_answer(const std::string& answer);
    void end_line();

private:
    void stream(const std::string& text, bool as_result);
    void note(const Json& event, const std::string& line);
    void show_result(const Json& event);
    Json ask(const Json& event);

    std::function<bool()> stopped_;
    bool live_;  // standard output is a terminal, so text is shown before it is known to be the answer
    bool open_line_ = false;
    bool open_line_is_result_ = false;
    std::string streamed_;  // the first agent's text in this step
    std::string conversation_;
};

}  // namespace surefoot::cli
