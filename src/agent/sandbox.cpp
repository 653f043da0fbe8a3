#include "agent/sandbox.h"

#include <algorithm>
#include <limits>
#include <map>
#include <utility>

#include <fmt/core.h>

#include "agent/builtin/workspace.h"
#include "base/diff.h"
#include "base/error.h"
#include "base/folders.h"
#include "base/text.h"
#include "base/utf8.h"
#include "hub/file.h"

namespace surefoot::agent {
namespace {

namespace fs = std::filesystem;

// Its fields end in NUL, which no path holds: this mark, the workspace, and then each path and its state.
constexpr const char* manifest = "manifest";
constexpr std::string_view manifest_mark = "surefoot sandbox 1";
constexpr std::size_t most_diffed_bytes = std::size_t{4} << 20;
constexpr std::size_t most_applied_bytes = std::size_t{256} << 20;

fs::path sandboxes() { return below(data_folder(), "sandboxes"); }

FileState state_in(const FileTree& tree, const std::string& path) { return tree.contains(path) ? tree.at(path) : ""; }

// Quoted as git does, where a name could otherwise pass for more lines of the diff.
std::string diff_name(const char* side, const std::string& path) {
    const bool is_plain = std::ranges::none_of(path, [](unsigned char byte) { return byte < ' ' || byte == '"'; });
    return is_plain ? side + to_valid_utf8(path) : dump_compact(side + to_valid_utf8(path));
}

struct Version {
    const fs::path& top;
    const FileState& state;

    std::string content(const std::string& path) const {
        if (state.starts_with('l')) return state.substr(1);
        return is_file(state) ? Workspace(top).read("./" + path, most_diffed_bytes + 1) : "";
    }
    const char* mode() const {
        return state.starts_with('l') ? "120000" : state.starts_with('x') ? "100755" : "100644";
    }
};

std::string diff_of(const std::string& path, const Version& before, const Version& after) {
    std::string text = fmt::format("diff --git {} {}\n", diff_name("a/", path), diff_name("b/", path));
    if (before.state.empty()) {
        text += fmt::format("new file mode {}\n", after.mode());
    } else if (after.state.empty()) {
        text += fmt::format("deleted file mode {}\n", before.mode());
    } else if (before.state[0] != after.state[0]) {
        text += fmt::format("old mode {}\nnew mode {}\n", before.mode(), after.mode());
    }
    const std::string old_name = before.state.empty() ? "/dev/null" : diff_name("a/", path);
    const std::string new_name = after.state.empty() ? "/dev/null" : diff_name("b/", path);
    const std::string old_text = before.content(path);
    const std::string new_text = after.content(path);
    const auto is_text = [](const std::string& bytes) {
        return bytes.size() <= most_diffed_bytes && bytes.find('\0') == std::string::npos;
    };
    const bool readable = is_text(old_text) && is_text(new_text);
    if (readable && old_text == new_text) return text;
    const std::string hunks = readable ? diff_hunks(to_valid_utf8(old_text), to_valid_utf8(new_text)) : "";
    if (hunks.empty()) return text + fmt::format("Binary files {} and {} differ\n", old_name, new_name);
    return text + fmt::format("--- {}\n+++ {}\n{}", old_name, new_name, hunks);
}

}  // namespace

Json json_of(const Changes& changes) {
    Json list = Json::array();
    for (const auto& [path, kind, conflict, diff] : changes) {
        list.push_back({{"path", to_valid_utf8(path)},
                        {"kind", kind},
                        {"conflict", conflict.empty() ? Json() : Json(to_valid_utf8(conflict))},
                        {"diff", diff}});
    }
    return list;
}

Sandbox::Sandbox(std::string conversation)
    : conversation_(std::move(conversation)),
      folder_(below(sandboxes(), conversation_.c_str())),
      copy_(folder_ / "work") {}

std::vector<std::string> Sandbox::list() {
    std::multimap<fs::file_time_type, std::string, std::greater<>> by_time;
    std::error_code absent;
    for (const fs::directory_entry& entry : fs::directory_iterator(sandboxes(), absent)) {
        const fs::file_time_type time = fs::last_write_time(entry.path() / manifest, absent);
        if (!absent) by_time.emplace(time, entry.path().filename());
    }
    std::vector<std::string> conversations;
    for (const auto& [time, conversation] : by_time) conversations.push_back(conversation);
    return conversations;
}

void Sandbox::lock() {
    if (lock_) return;
    const auto file = std::make_shared<hub::File>(folder_ / "lock", hub::File::Access::Write);
    if (!file->try_lock())
        throw Error(ErrorCode::Busy, fmt::format("the sandbox of {} is in use by a running agent", conversation_));
    lock_ = file;
}

// The manifest is written last and removed first, so without it there is at most the rest of a copy.
bool Sandbox::open() {
    if (!workspace_.empty()) return true;
    if (folder_.empty() || !fs::exists(folder_ / manifest)) return false;
    lock();
    const std::string text = Workspace(folder_).read(manifest, std::numeric_limits<std::size_t>::max());
    const std::vector<std::string_view> fields = split(text, '\0');
    if (fields.size() < 3 || fields.size() % 2 == 0 || fields[0] != manifest_mark) {
        throw Error(ErrorCode::Unsupported, fmt::format("the sandbox in {} is damaged or of a later release; its files "
                                                        "are in the folder work",
                                                        folder_.string()));
    }
    workspace_ = fields[1];
    for (std::size_t at = 2; at + 1 < fields.size(); at += 2) base_.emplace(fields[at], fields[at + 1]);
    return true;
}

void Sandbox::save() const {
    std::string text = std::string(manifest_mark) + '\0' + workspace_.string() + '\0';
    for (const auto& [path, state] : base_) text.append(path).append(1, '\0').append(state).append(1, '\0');
    Workspace(folder_).write(manifest, text);
}

fs::path Sandbox::enter(const fs::path& workspace, const Cancelled& cancelled) {
    const fs::path original = Workspace(workspace).path();
    if (open()) {
        if (workspace_ == original) return copy_;
        throw Error(ErrorCode::InvalidInput,
                    fmt::format("the conversation has changes to {}; accept or discard them before it works elsewhere",
                                workspace_.string()));
    }
    if (folder_.empty()) throw Error(ErrorCode::InvalidInput, "HOME is not set, so there is no place for a sandbox");
    fs::create_directories(folder_);
    fs::permissions(folder_, fs::perms::owner_all);
    lock();
    try {
        remove_copy(copy_);
        copy_tree(original, copy_, fs::canonical(sandboxes()), cancelled);
    } catch (...) {
        discard();
        throw;
    }
    base_ = scan_copy(copy_);
    workspace_ = original;
    save();
    return copy_;
}

fs::path Sandbox::workspace() { return open() ? workspace_ : fs::path(); }

// What the copy has in place of the base. Deletions come first, since they may make way for the others.
std::vector<std::pair<std::string, FileState>> Sandbox::differences() const {
    const FileTree now = scan_copy(copy_);
    std::vector<std::pair<std::string, FileState>> found;
    for (const auto& [path, state] : base_) {
        if (!now.contains(path)) found.emplace_back(path, "");
    }
    for (const auto& [path, state] : now) {
        if (state != state_in(base_, path)) found.emplace_back(path, state);
    }
    return found;
}

std::string Sandbox::obstacle_to(const std::string& path, const FileState& wanted, const FileState& present) const {
    if (present != state_in(base_, path)) return "it has changed in the workspace since it was copied";
    if (wanted.starts_with('l')) return "it is a link, which could lead anywhere";
    if (is_file(wanted) && fs::file_size(copy_ / path) > most_applied_bytes)
        return "it is larger than " + hub::spell_bytes(most_applied_bytes);
    return {};
}

Changes Sandbox::changes() {
    Changes changes;
    if (!open()) return changes;
    for (const auto& [path, wanted] : differences()) {
        const FileState present = state_of(workspace_, path);
        if (present == wanted) continue;
        changes.push_back({path,
                           wanted.empty()         ? "deleted"
                           : base_.contains(path) ? "changed"
                                                  : "added",
                           obstacle_to(path, wanted, present), diff_of(path, {workspace_, present}, {copy_, wanted})});
    }
    return changes;
}

void Sandbox::apply(const std::string& path, const FileState& wanted) const {
    const fs::path file = workspace_ / path;
    if (wanted.empty() || fs::is_symlink(file)) fs::remove(file);
    if (wanted.empty()) {
        std::error_code not_empty;
        for (fs::path folder = fs::path(path).parent_path();
             !folder.empty() && !fs::is_directory(copy_ / folder) && fs::remove(workspace_ / folder, not_empty);)
            folder = folder.parent_path();
        return;
    }
    // Spelled so, a folder named ~ is not taken for the home.
    Workspace(workspace_).write("./" + path, Workspace(copy_).read("./" + path, most_applied_bytes));
    if (wanted[0] == state_of(workspace_, path)[0]) return;
    constexpr fs::perms executable = fs::perms::owner_exec | fs::perms::group_exec | fs::perms::others_exec;
    fs::permissions(file, executable, wanted.starts_with('x') ? fs::perm_options::add : fs::perm_options::remove);
}

Changes Sandbox::accept() {
    if (!open()) return {};
    const Workspace must_exist(workspace_);
    std::map<std::string, std::string> failures;
    for (const auto& [path, wanted] : differences()) {
        const FileState present = state_of(workspace_, path);
        try {
            if (present != wanted && !obstacle_to(path, wanted, present).empty()) continue;
            if (present != wanted) apply(path, wanted);
            base_[path] = wanted;
            if (wanted.empty()) base_.erase(path);
        } catch (...) {
            failures[path] = current_error().what();
        }
    }
    save();
    Changes left = changes();
    for (Change& change : left) {
        if (failures.contains(change.path)) change.conflict = failures[change.path];
    }
    if (left.empty()) discard();
    return left;
}

void Sandbox::discard() {
    if (folder_.empty() || !fs::exists(folder_)) return;
    lock();
    fs::remove(folder_ / manifest);
    remove_copy(copy_);
    fs::remove_all(folder_);
    *this = Sandbox(conversation_);
}

}  // namespace surefoot::agent
