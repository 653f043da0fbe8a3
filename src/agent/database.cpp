#include "agent/database.h"

#include <fcntl.h>
#include <sqlite3.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <mutex>
#include <system_error>

#include <fmt/core.h>

#include "base/error.h"
#include "base/stopwatch.h"

namespace surefoot::agent {
namespace {

namespace fs = std::filesystem;

constexpr int patience_ms = 30'000;

void require_created(bool created, const fs::path& path) {
    if (created || errno == EEXIST) return;
    throw Error(ErrorCode::Io,
                fmt::format("cannot create {}: {}", path.string(), std::generic_category().message(errno)));
}

void create_privately(const fs::path& path) {
    fs::path folder;
    for (const fs::path& part : path.parent_path()) {
        std::error_code ignored;
        if (!fs::exists(folder /= part, ignored)) require_created(mkdir(folder.c_str(), S_IRWXU) == 0, folder);
    }
    // Closing any descriptor of a file drops this process's locks on it, so an existing file is left unopened.
    static std::mutex mutex;
    const std::scoped_lock lock(mutex);
    const int file = open(path.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, S_IRUSR | S_IWUSR);
    require_created(file >= 0, path);
    if (file >= 0) close(file);
}

}  // namespace

// An absolute path cannot be mistaken for one of SQLite's special names.
Database::Database(const fs::path& path)
    : name_(path.empty() ? ":memory:" : fs::absolute(path).string()), connection_(nullptr, sqlite3_close_v2) {
    if (!path.empty()) create_privately(name_);
    sqlite3* connection = nullptr;
    const int status = sqlite3_open_v2(name_.c_str(), &connection, SQLITE_OPEN_READWRITE, nullptr);
    connection_.reset(connection);
    if (status != SQLITE_OK) fail();
    sqlite3_busy_timeout(connection, patience_ms);
    for (const char* setting : {"PRAGMA foreign_keys = ON", "PRAGMA synchronous = FULL", "PRAGMA secure_delete = ON"})
        query(setting);
}

std::string Database::file() const {
    const char* name = sqlite3_db_filename(connection_.get(), "main");
    return name != nullptr ? name : "";
}

void Database::fail() const {
    throw Error(ErrorCode::Io,
                fmt::format("cannot use the conversation store {}: {}", name_, sqlite3_errmsg(connection_.get())));
}

std::vector<Database::Row> Database::query(const char* statement,
                                           std::initializer_list<std::string_view> values) const {
    sqlite3_stmt* prepared = nullptr;
    if (sqlite3_prepare_v2(connection_.get(), statement, -1, &prepared, nullptr) != SQLITE_OK) fail();
    const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> owner(prepared, sqlite3_finalize);
    int index = 0;
    for (const std::string_view value : values) {
        const char* bytes = value.empty() ? "" : value.data();
        if (sqlite3_bind_text64(prepared, ++index, bytes, value.size(), nullptr, SQLITE_UTF8) != SQLITE_OK) fail();
    }
    std::vector<Row> rows;
    for (int status = sqlite3_step(prepared); status != SQLITE_DONE; status = sqlite3_step(prepared)) {
        if (status != SQLITE_ROW) fail();
        Row& row = rows.emplace_back();
        for (int column = 0; column < sqlite3_column_count(prepared); ++column) {
            const unsigned char* text = sqlite3_column_text(prepared, column);
            row.emplace_back(text, text + sqlite3_column_bytes(prepared, column));
        }
    }
    return rows;
}

void Database::write(const std::function<void()>& work) const {
    query("BEGIN IMMEDIATE");
    try {
        work();
        query("COMMIT");
    } catch (...) {
        sqlite3_exec(connection_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
        throw;
    }
}

void Database::use_write_ahead_log() const {
    // When two connections switch at once, SQLite refuses one of them without waiting.
    for (const Stopwatch clock;; sqlite3_sleep(5)) {
        const int status = sqlite3_exec(connection_.get(), "PRAGMA journal_mode = WAL", nullptr, nullptr, nullptr);
        if (status == SQLITE_OK) return;
        if (status != SQLITE_BUSY || clock.ms() > patience_ms) fail();
    }
}

}  // namespace surefoot::agent
