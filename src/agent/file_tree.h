// The files of a folder as a sandbox sees them: copied, and compared by content. No link is ever followed.
#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "agent/tool.h"

namespace surefoot::agent {

// Empty for nothing. Otherwise a letter, and then a file's SHA-256 or a link's target: f for a file, x for one that may
// be executed, l for a link, and o alone for anything else or for what cannot be reached.
using FileState = std::string;
// Files and links, by their paths from the top.
using FileTree = std::map<std::string, FileState>;

inline bool is_file(const FileState& state) { return state.starts_with('f') || state.starts_with('x'); }

FileState state_of(const std::filesystem::path& top, const std::filesystem::path& path);

// Of a copy, in which it also makes everything readable and removable. What is in .git does not count.
FileTree scan_copy(const std::filesystem::path& copy);

// Leaves out `except`, and what cannot be read. Throws TooLarge before it copies anything.
void copy_tree(const std::filesystem::path& from, const std::filesystem::path& to, const std::filesystem::path& except,
               const Cancelled& cancelled);
void remove_copy(const std::filesystem::path& copy);

}  // namespace surefoot::agent
