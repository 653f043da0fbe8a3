#include "cli/slash_commands.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <utility>

#include <fmt/core.h>

#include "base/folders.h"
#include "base/json.h"
#include "base/text.h"
#include "cli/console.h"
#include "hub/file.h"
#include "protocol/openai_messages.h"

namespace surefoot::cli {
namespace {

std::string markdown_of(const Messages& messages) {
    constexpr std::array titles{"System", "User", "Assistant", "Tool"};
    std::string text;
    for (const Message& message : messages) {
        text += fmt::format("## {}\n\n", titles.at(static_cast<std::size_t>(message.role)));
        for (const Part& part : message.parts) {
            std::string piece = std::holds_alternative<ImagePart>(part) ? "[image]" : "";
            if (const auto* words = std::get_if<TextPart>(&part)) piece = words->text;
            if (const auto* call = std::get_if<CallPart>(&part)) piece = call->name + " " + call->arguments;
            if (const auto* result = std::get_if<ResultPart>(&part)) piece = result->text;
            if (!trim(piece).empty()) text += fmt::format("{}\n\n", trim_right(piece));
        }
    }
    return text;
}

}  // namespace

std::string typed_path(std::string_view typed) {
    const bool quoted = typed.size() > 1 && contains("'\"", typed.substr(0, 1)) && typed.back() == typed.front();
    std::string path(quoted ? typed.substr(1, typed.size() - 2) : typed);
    for (std::size_t at = 0; !quoted && (at = path.find("\\ ", at)) != std::string::npos;) path.erase(at, 1);
    return with_home(path);
}

SlashCommands::SlashCommands(Talk talk, std::vector<Command> own, bool on_terminal)
    : talk_(std::move(talk)), on_terminal_(on_terminal) {
    commands_ = {{"/help", "", "List these commands", [this](const std::string& /*none*/) { show_help(); }},
                 {"/system", "[TEXT]", "Show the system message, or replace it",
                  [this](const std::string& text) {
                      if (!text.empty()) talk_.set_system(text);
                      print_note(talk_.system().empty() ? "There is no system message.\n"
                                                        : "system: " + printable(talk_.system()) + "\n");
                  }},
                 {"/save", "FILE", "Write the conversation as Markdown or, to a .json, as messages",
                  [this](const std::string& file) { save(typed_path(file)); }},
                 {"/stats", "", "Show the speed of the last answer", [this](const std::string& /*none*/) {
                      print_note(talk_.stats().empty() ? "There is no answer yet.\n" : talk_.stats());
                  }}};
    std::ranges::move(own, std::back_inserter(commands_));
    commands_.push_back({"/exit", "", "Leave, as Ctrl-D does"});
}

bool SlashCommands::run(const std::string& line) const {
    const std::string name = line.substr(0, line.find_first_of(blanks));
    const std::string argument(trim(std::string_view(line).substr(name.size())));
    const auto command = std::ranges::find(commands_, name, &Command::name);
    if (command == commands_.end()) {
        if (on_terminal_ && name.rfind('/') == 0 && argument.empty())
            throw Error(ErrorCode::InvalidInput, fmt::format("there is no command {}; /help lists them", name));
        return false;
    }
    if (!command->run || (command->argument.empty() && !argument.empty())) return false;
    if (argument.empty() && command->argument == "FILE") throw Error(ErrorCode::InvalidInput, name + " needs a file");
    command->run(argument);
    return true;
}

void SlashCommands::show_help() const {
    for (const Command& command : commands_)
        print_note(fmt::format("  {:<16}{}\n", command.name + " " + command.argument, command.help));
    print_note("Ctrl-C stops the model. Pasted lines stay one message, and the arrow keys bring back earlier ones.\n");
}

// Only a file that this session wrote is replaced.
void SlashCommands::save(const std::string& file) {
    if (!saved_.contains(file) && std::filesystem::exists(file))
        throw Error(ErrorCode::InvalidInput, file + " exists; give another name");
    Messages messages = talk_.messages();
    if (!talk_.system().empty()) messages.insert(messages.begin(), Message::of(Role::System, talk_.system()));
    const std::string text = lower_case(file).ends_with(".json")
                                 ? dump_spaced({{"messages", openai::json_of(messages)}}) + "\n"
                                 : markdown_of(messages);
    const hub::File out(file, hub::File::Access::Write);
    out.write(0, text);
    out.resize(text.size());
    saved_.insert(file);
    print_note(fmt::format("saved to {}\n", printable(file)));
}

}  // namespace surefoot::cli
