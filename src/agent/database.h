// One connection to SQLite, whose every failure is an Error that names the file. One thread at a time may use it.
#pragma once

#include <filesystem>
#include <functional>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

struct sqlite3;

namespace surefoot::agent {

class Database {
public:
    using Row = std::vector<std::string>;  // NULL is an empty text

    // An empty path is a database in memory. A new file, and new folders, are for their owner's eyes only.
    explicit Database(const std::filesystem::path& path);

    // With links resolved; empty in memory.
    std::string file() const;

    // Runs one statement, with a value for each `?`.
    std::vector<Row> query(const char* statement, std::initializer_list<std::string_view> values = {}) const;

    // All of `work` or none of it. It waits its turn among writers.
    void write(const std::function<void()>& work) const;

    // From then on readers and the writer do not hold each other up.
    void use_write_ahead_log() const;

private:
    [[noreturn]] void fail() const;

    std::string name_;
    std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
};

}  // namespace surefoot::agent
