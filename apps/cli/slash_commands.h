// The commands that `chat` and `agent` take in place of a message.
#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "chat/message.h"

namespace surefoot::cli {

// What the commands that both have ask of a conversation.
struct Talk {
    std::function<std::string()> system;
    std::function<void(const std::string&)> set_system;
    std::function<Messages()> messages;  // without the system message
    std::function<std::string()> stats;  // empty before the first answer
};

class SlashCommands {
public:
    struct Command {
        std::string name;
        std::string argument;  // as the help shows it; empty if it takes none
        std::string help;
        std::function<void(const std::string& argument)> run;  // empty for one that the caller looks for itself
    };

    // /help, /system, /save and /stats come in addition. On a terminal, a lone unknown /word is taken for a slip.
    SlashCommands(Talk talk, std::vector<Command> own, bool on_terminal);
    SlashCommands(const SlashCommands&) = delete;
    SlashCommands& operator=(const SlashCommands&) = delete;

    // False if the line is none of them. Throws what a command throws.
    bool run(const std::string& line) const;

private:
    void show_help() const;
    void save(const std::string& file);

    Talk talk_;
    std::vector<Command> commands_;
    bool on_terminal_;
    std::set<std::string> saved_;
};

// A terminal quotes the path of a file that is dropped on it, or escapes its spaces.
std::string typed_path(std::string_view typed);

}  // namespace surefoot::cli
