#include "cli/changes_command.h"

#include <unistd.h>

#include <fmt/core.h>

#include "agent/sandbox.h"
#include "agent/transcript.h"
#include "base/error.h"
#include "base/text.h"
#include "base/utf8.h"
#include "cli/commands.h"
#include "cli/console.h"

namespace surefoot::cli {
namespace {

constexpr std::size_t announced_bytes = 20'000;

std::string sandbox_named(const std::string& id) {
    std::vector<std::string> found = agent::Sandbox::list();
    if (id == "last" && !found.empty()) return found.front();
    std::erase_if(found, [&](const std::string& each) { return id.empty() || !each.starts_with(lower_case(id)); });
    if (found.size() == 1) return found.front();
    if (found.empty())
        throw Error(ErrorCode::NotFound, fmt::format("no changes wait as \"{}\"; `surefoot changes` lists them", id));
    throw Error(ErrorCode::InvalidInput, fmt::format("several sandboxes begin with {}; give more of it", id));
}

std::string files_in(std::size_t count) { return fmt::format("{} file{}", count, count == 1 ? "" : "s"); }

std::string joined_diff(const agent::Changes& changes) {
    std::string diff;
    for (const agent::Change& change : changes) diff += change.diff;
    return diff;
}

void note_conflicts(const agent::Changes& changes) {
    for (const agent::Change& change : changes) {
        if (!change.conflict.empty())
            print_note(fmt::format("conflict: {}: {}\n", one_line(change.path, 200), printable(change.conflict)));
    }
}

}  // namespace

void announce_changes(const agent::Changes& changes, const std::string& conversation) {
    if (changes.empty()) {
        print_note("nothing was changed in the sandbox\n");
        return;
    }
    print_note(coloured_diff(agent::clip(joined_diff(changes), announced_bytes), STDERR_FILENO));
    note_conflicts(changes);
    print_note(
        fmt::format("{} changed in the sandbox; `surefoot changes accept {}` applies that, and `discard` drops it\n",
                    files_in(changes.size()), conversation));
}

int list_changes(bool json) {
    Json all = Json::array();
    for (const std::string& id : agent::Sandbox::list()) {
        Json entry{{"id", id}, {"workspace", nullptr}, {"files", nullptr}};
        std::string line;
        try {
            agent::Sandbox sandbox(id);
            entry.update(
                {{"workspace", to_valid_utf8(sandbox.workspace().string())}, {"files", sandbox.changes().size()}});
            line = fmt::format("{} in {}", files_in(entry["files"]), sandbox.workspace().string());
        } catch (const Error& error) {
            entry["problem"] = line = error.what();
        }
        all.push_back(entry);
        if (!json) print_result(printable(fmt::format("{}  {}\n", id, line)));
    }
    if (json) print_result(dump_compact(all) + "\n");
    if (!json && all.empty()) print_note("No changes are waiting; `surefoot agent --sandbox` makes them.\n");
    return exit_success;
}

int show_changes(const std::string& id, bool json) {
    const agent::Changes changes = agent::Sandbox(sandbox_named(id)).changes();
    const std::string diff = joined_diff(changes);
    print_result(json                         ? dump_compact(json_of(changes)) + "\n"
                 : isatty(STDOUT_FILENO) != 0 ? coloured_diff(diff, STDOUT_FILENO)
                                              : diff);
    if (!json) note_conflicts(changes);
    return exit_success;
}

int accept_changes(const std::string& id) {
    const std::string conversation = sandbox_named(id);
    agent::Sandbox sandbox(conversation);
    const std::size_t count = sandbox.changes().size();
    const std::string workspace = sandbox.workspace();
    const agent::Changes left = sandbox.accept();
    print_note(printable(fmt::format("applied {} to {}\n", files_in(count - std::min(count, left.size())), workspace)));
    note_conflicts(left);
    if (left.empty()) return exit_success;
    print_note(
        fmt::format("{} not applied; `surefoot changes show {}` has the diff\n", files_in(left.size()), conversation));
    return exit_negative;
}

int discard_changes(const std::string& id) {
    const std::string conversation = sandbox_named(id);
    agent::Sandbox(conversation).discard();
    print_note(fmt::format("discarded {}\n", conversation));
    return exit_success;
}

}  // namespace surefoot::cli
