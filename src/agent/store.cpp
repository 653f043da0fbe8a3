#include "agent/store.h"

#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>
#include <utility>

#include <fmt/core.h>

#include "base/error.h"
#include "base/folders.h"
#include "base/os/os.h"
#include "base/random.h"
#include "base/text.h"

namespace surefoot::agent {
namespace {

constexpr int format_version = 1;
constexpr const char* application_id = "1399210356";  // "SfAt"

// A number is never used again, since it is also the conversation's place in the lock file.
constexpr std::array tables{
    "CREATE TABLE conversations (number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE,"
    " agent TEXT NOT NULL, model TEXT NOT NULL,"
    " parent TEXT REFERENCES conversations (id) ON DELETE CASCADE, parent_call TEXT)",
    "CREATE INDEX conversations_by_parent ON conversations (parent)",
    "CREATE TABLE entries (number INTEGER PRIMARY KEY,"
    " conversation INTEGER NOT NULL REFERENCES conversations (number) ON DELETE CASCADE,"
    " time TEXT NOT NULL, kind TEXT NOT NULL, data TEXT NOT NULL)",
    "CREATE INDEX entries_by_conversation ON entries (conversation)"};

// A conversation in use has its byte locked in a file beside the store. The kernel lets go of it however its holder
// ends.
std::string lock_file(const Database& database) { return std::string(database.file()) + ".lock"; }

// An entry that cannot be read is null here, so that the rest of its conversation can still be listed and exported.
Json data_of(const std::string& text) {
    Json data = Json::parse(text, nullptr, false);
    return data.is_object() ? data : Json();
}

std::string text_in(const std::string& data, const char* key) {
    const Json value = data_of(data)[key];
    return value.is_string() ? value.get<std::string>() : "";
}

std::vector<Database::Row> entries_of(const Database& database, const std::string& number) {
    return database.query("SELECT time, kind, data FROM entries WHERE conversation = ? ORDER BY number", {number});
}

}  // namespace

std::filesystem::path default_store() {
    std::filesystem::path path = below(data_folder(), "conversations.db");
    if (path.empty()) throw Error(ErrorCode::InvalidInput, "HOME is not set; name a file for the conversation store");
    return path;
}

Conversation::Conversation(const Database& database, std::string id, std::string number)
    : database_(&database), id_(std::move(id)), number_(std::move(number)) {
    if (database.file().empty()) return;
    try {
        lock_ = os::lock_byte(lock_file(database), std::stoll(number_));
    } catch (const std::system_error& error) {
        throw Error(ErrorCode::Io, fmt::format("cannot lock {}: {}", lock_file(database), error.code().message()));
    }
    if (!lock_) throw Error(ErrorCode::Busy, fmt::format("the conversation {} is in use by another agent", id_));
}

void Conversation::insert(const std::vector<Entry>& entries) const {
    for (const Entry& entry : entries) {
        database_->query(
            "INSERT INTO entries (conversation, time, kind, data)"
            " VALUES (?, strftime('%Y-%m-%dT%H:%M:%fZ', 'now'), ?, ?)",
            {number_, entry.kind, dump_compact(entry.data)});
    }
}

void Conversation::record(const std::vector<Entry>& entries) {
    database_->write([&] { insert(entries); });
    for (const Entry& entry : entries) transcript_.apply(entry);
}

Store::Store(const std::filesystem::path& path) : database_(path) {
    if (!is_empty()) return;
    database_.use_write_ahead_log();
    database_.write([this] {
        if (!is_empty()) return;
        for (const char* table : tables) database_.query(table);
        database_.query(fmt::format("PRAGMA application_id = {}", application_id).c_str());
        database_.query(fmt::format("PRAGMA user_version = {}", format_version).c_str());
    });
}

bool Store::is_empty() const {
    const Database::Row marks = database_
                                    .query(
                                        "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)"
                                        " FROM pragma_application_id, pragma_user_version")
                                    .at(0);
    if (marks == Database::Row(3, "0")) return true;
    if (marks[0] != application_id)
        throw Error(ErrorCode::InvalidInput, database_.file() + " is a database, but no conversation store");
    if (marks[1] != std::to_string(format_version)) {
        throw Error(ErrorCode::Unsupported,
                    fmt::format("the conversation store {} has format {}, and this release reads format {}; upgrade "
                                "surefoot",
                                database_.file(), marks[1], format_version));
    }
    return false;
}

Database::Row Store::row_of(const std::string& id) const {
    const auto rows =
        database_.query("SELECT number, agent, model, parent, parent_call FROM conversations WHERE id = ?", {id});
    if (rows.empty()) throw Error(ErrorCode::NotFound, "there is no conversation " + id);
    return rows[0];
}

std::string Store::find(const std::string& name) const {
    const auto rows =
        name == "last"
            ? database_.query(
                  "SELECT id FROM entries JOIN conversations c ON c.number = conversation WHERE parent IS NULL"
                  " ORDER BY entries.number DESC LIMIT 1")
            : database_.query("SELECT id FROM conversations WHERE ?1 != '' AND instr(id, ?1) = 1 LIMIT 2",
                              {lower_case(trim(name))});
    if (rows.empty()) {
        throw Error(ErrorCode::NotFound,
                    fmt::format("there is no conversation \"{}\"; `surefoot conversations` lists them", name));
    }
    if (rows.size() > 1)
        throw Error(ErrorCode::InvalidInput, fmt::format("several conversations begin with {}; give more of it", name));
    return rows[0][0];
}

std::vector<Listing> Store::list() const {
    std::vector<Listing> listings;
    for (const Database::Row& row : database_.query(
             "SELECT c.number, id, agent, model, last.time, last.kind, last.data,"
             " (SELECT data FROM entries WHERE conversation = c.number AND kind = 'message' ORDER BY number LIMIT 1)"
             " FROM conversations c"
             " JOIN entries last ON last.number = (SELECT max(number) FROM entries WHERE conversation = c.number)"
             " WHERE parent IS NULL ORDER BY last.number DESC")) {
        std::string state = text_in(row[6], "outcome");
        if (row[5] != "outcome") {
            const bool taken =
                !database_.file().empty() && os::is_byte_locked(lock_file(database_), std::stoll(row[0]));
            state = taken ? "running" : "interrupted";
        }
        listings.push_back({row[1], {row[2], row[3]}, row[4], state, text_in(row[7], "content")});
    }
    return listings;
}

std::optional<std::string> Store::delegated(const std::string& id, const std::string& call) const {
    const auto rows = database_.query("SELECT id FROM conversations WHERE parent = ? AND parent_call = ?", {id, call});
    return rows.empty() ? std::nullopt : std::optional(rows[0][0]);
}

Transcript Store::read(const std::string& id) const {
    const std::vector<Database::Row> rows = entries_of(database_, row_of(id)[0]);
    Transcript transcript;
    try {
        for (const Database::Row& row : rows) transcript.apply({row[1], parse_json(row[2], "an entry")});
        if (transcript.turns().empty()) throw Error(ErrorCode::InvalidInput, "it has no task");
    } catch (const std::exception& error) {
        throw Error(ErrorCode::InvalidInput,
                    fmt::format("the conversation {} is damaged ({}); it can still be exported", id, error.what()));
    }
    return transcript;
}

Json Store::describe(const std::string& id) const {
    const Database::Row row = row_of(id);
    Json whole{{"version", format_version}, {"id", id}, {"agent", row[1]}, {"model", row[2]}};
    if (!row[3].empty()) whole.update({{"parent", row[3]}, {"parent_call", row[4]}});
    for (const Database::Row& stored : entries_of(database_, row[0])) {
        const Json data = data_of(stored[2]);
        Json entry{{"time", stored[0]}, {"kind", stored[1]}};
        entry.update(data.is_null() ? Json{{"kind", "damaged"}, {"text", stored[2]}} : data);
        whole["entries"].push_back(std::move(entry));
    }
    whole["delegated"] = Json::array();
    for (const auto& child : database_.query(
             "SELECT id FROM conversations WHERE parent = ? AND number > ? ORDER BY number", {id, row[0]})) {
        whole["delegated"].push_back(describe(child[0]));
    }
    return whole;
}

Conversation Store::create(const Provenance& provenance, const std::vector<Entry>& entries) const {
    const std::string id = fmt::format("{:012x}", random_bits() >> 16U);
    std::optional<Conversation> conversation;
    database_.write([&] {
        database_.query(
            "INSERT INTO conversations (id, agent, model, parent, parent_call)"
            " VALUES (?, ?, ?, nullif(?, ''), nullif(?, ''))",
            {id, provenance.agent, provenance.model, provenance.parent, provenance.parent_call});
        conversation = Conversation(database_, id, row_of(id)[0]);
        conversation->insert(entries);
    });
    for (const Entry& entry : entries) conversation->transcript_.apply(entry);
    return std::move(*conversation);
}

Conversation Store::open(const std::string& id) const {
    Conversation conversation(database_, id, row_of(id)[0]);
    conversation.transcript_ = read(id);
    return conversation;
}

void Store::remove(const std::string& id) const {
    require_own(id);
    const Conversation held(database_, id, row_of(id)[0]);
    database_.write([&] { database_.query("DELETE FROM conversations WHERE id = ?", {id}); });
    // The log would keep a copy of the text.
    database_.query("PRAGMA wal_checkpoint(TRUNCATE)");
}

void Store::require_own(const std::string& id) const {
    const std::string parent = row_of(id)[3];
    if (parent.empty()) return;
    throw Error(ErrorCode::InvalidInput,
                fmt::format("the conversation {} was delegated, and is part of {}; name that one", id, parent));
}

}  // namespace surefoot::agent
