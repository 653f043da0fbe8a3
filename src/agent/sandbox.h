// A conversation's copy of its workspace, whose changes wait on the disk until they are accepted or discarded. One
// Sandbox at a time may use it: a second throws Busy. docs/sandbox.md has the format.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "agent/file_tree.h"

namespace surefoot::agent {

struct Change {
    std::string path;      // from the top of the workspace
    std::string kind;      // "added", "changed" or "deleted"
    std::string conflict;  // why it cannot be applied; empty if it can
    std::string diff;      // unified, from what the workspace has now
};
using Changes = std::vector<Change>;

Json json_of(const Changes& changes);

class Sandbox {
public:
    // It touches nothing yet.
    explicit Sandbox(std::string conversation);

    // The conversations that have one, the latest first.
    static std::vector<std::string> list();

    // Copies the workspace unless that has been done, and gives the copy.
    std::filesystem::path enter(const std::filesystem::path& workspace, const Cancelled& cancelled);

    // Empty if there is no copy.
    std::filesystem::path workspace();
    Changes changes();
    // Applies the changes that have no conflict, and returns the others. Unless there are any, the copy is removed.
    Changes accept();
    void discard();

private:
    bool open();
    void lock();
    void save() const;
    std::vector<std::pair<std::string, FileState>> differences() const;
    std::string obstacle_to(const std::string& path, const FileState& wanted, const FileState& present) const;
    void apply(const std::string& path, const FileState& wanted) const;

    std::string conversation_;
    std::filesystem::path folder_;
    std::filesystem::path copy_;
    std::shared_ptr<void> lock_;
    std::filesystem::path workspace_;  // empty until it is open
    FileTree base_;                    // as it was copied, or last accepted
};

}  // namespace surefoot::agent
