// What the built-in file tools do. Each returns the text for the model, or throws Error. A long result is cut into
// pages that fit under the loop's default cap, and its last line says how to get the next.
#pragma once

#include <cstddef>
#include <string>

#include "agent/builtin/workspace.h"
#include "agent/tool.h"

namespace surefoot::agent {

inline constexpr std::size_t page_bytes = 7000;

// `line` and `column` count from one, and columns count characters.
std::string read_file(const Workspace& workspace, const std::string& path, std::size_t line, std::size_t column);
std::string write_file(const Workspace& workspace, const std::string& path, const std::string& content);
std::string edit_file(const Workspace& workspace, const std::string& path, const std::string& old_text,
                      const std::string& new_text);

// The hunks of the diffs that those two would make. They change nothing.
std::string preview_write(const Workspace& workspace, const std::string& path, const std::string& content);
std::string preview_edit(const Workspace& workspace, const std::string& path, const std::string& old_text,
                         const std::string& new_text);

struct FileQuery {
    std::string path;
    std::string pattern;
    std::size_t skip = 0;  // results that earlier pages showed
};

// One folder or, with a glob as the pattern, what matches it at any depth.
std::string list_files(const Workspace& workspace, const FileQuery& query, const Cancelled& cancelled);
std::string search_files(const Workspace& workspace, const FileQuery& query, const Cancelled& cancelled);

}  // namespace surefoot::agent
