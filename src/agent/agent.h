// An agent with its tools, its permissions and one conversation: what the command line and the C interface both stand
// on. One thread at a time may use it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agent/loop.h"

namespace surefoot::agent {

class Agent {
public:
    // Opens the store and the conversation to resume. It needs no model, so a mistake shows before one is loaded.
    explicit Agent(Options options);
    Agent(const Agent&) = delete;
    Agent& operator=(const Agent&) = delete;

    // A function of the host, which may run unless it is denied.
    void add_tool(Tool tool);
    void set_hook(Hook hook);
    // From the next run on.
    void set_system(const std::string& text);
    // The conversation as the model sees it, without the system message.
    Messages messages() const;

    // How many conversations can be under way beside its own.
    std::size_t depth() const;
    const Team& team() const { return team_; }
    bool has_conversation() const { return conversation_.has_value(); }
    // Throws InvalidInput until there is a conversation.
    Sandbox sandbox() const;

    // Works on a new task, or without one goes on with the last. `cancelled` is asked from several threads. It throws
    // when the work cannot begin, and then nothing has been recorded; and it passes on what the hook throws.
    Outcome run(const Models& models, const std::optional<std::string>& task, const Cancelled& cancelled);

private:
    void restore();
    void add_builtin_tools();
    bool has_sandbox() const;
    void review_tools(const Loop& loop) const;
    Json settings(const Loop& loop) const;

    Options options_;
    Store store_;
    std::optional<Conversation> conversation_;
    Team team_;
    Toolbox toolbox_;
    Permissions permissions_;
    Hook hook_;
    bool reviewed_ = false;
};

}  // namespace surefoot::agent
