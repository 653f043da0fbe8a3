// The documents of files, folders, tables and given texts, one at a time and in a stable order.
#pragma once

#include <cstddef>
#include <deque>
#include <filesystem>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "extract/digest.h"
#include "extract/document.h"
#include "extract/table.h"

namespace surefoot::extract {

class Inputs {
public:
    // The `excluded` files, such as the output, are never documents. Throws InvalidInput for options that make no
    // sense.
    Inputs(InputOptions options, std::vector<std::string> excluded);

    // A file, "-" for standard input, or a folder: its files at every depth, by name, without the hidden ones. A file
    // that was added before is passed over. What cannot be read becomes a document with an error.
    void add_path(const std::string& path);
    void add_text(std::string source, std::string text);

    // How many documents there are, unless that takes a pipe or very large tables to know. Throws the reason if no
    // input can even be opened.
    std::optional<std::size_t> survey() const;

    // No two documents have the same source: a repeated one ends in " (2)". Throws only what `waiting` throws, which
    // must not be an Error.
    std::optional<Document> next(const Waiting& waiting);

    bool empty() const { return entries_.empty(); }
    const InputOptions& options() const { return options_; }

private:
    struct Entry {
        Document document;
        bool is_file = false;  // whose path is the source, and which has yet to be read
    };

    void add_file(const std::filesystem::path& path);
    void add_folder(const std::filesystem::path& folder);
    std::optional<Document> read(const Waiting& waiting);

    InputOptions options_;
    std::vector<std::string> excluded_;
    std::deque<Entry> entries_;
    std::set<std::string> added_;                   // files and folders
    std::unique_ptr<Table> table_;                  // of the first entry
    std::unordered_map<Digest, std::size_t> uses_;  // by source
};

}  // namespace surefoot::extract
