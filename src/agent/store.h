// Conversations in SQLite. Any number of processes may share a store, and one at a time may write to a conversation.
// One thread at a time may use a Store and its Conversations. docs/conversations.md describes the format.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "agent/database.h"
#include "agent/transcript.h"

namespace surefoot::agent {

// Throws InvalidInput where there is no home folder.
std::filesystem::path default_store();

struct Provenance {
    std::string agent;
    std::string model;
    std::string parent;  // the conversation that delegated this one, if any
    std::string parent_call;
};

struct Listing {
    std::string id;
    Provenance provenance;
    std::string updated;
    std::string state;  // the last outcome, "running" or "interrupted"
    std::string task;   // the first
};

// The right to add to one conversation. It ends with this object or its process.
class Conversation {
public:
    const std::string& id() const { return id_; }
    const Transcript& transcript() const { return transcript_; }

    // All of the entries or none. They are on the disk when it returns.
    void record(const std::vector<Entry>& entries);

private:
    friend class Store;
    Conversation(const Database& database, std::string id, std::string number);
    void insert(const std::vector<Entry>& entries) const;

    const Database* database_;
    std::string id_;
    std::string number_;
    std::shared_ptr<void> lock_;
    Transcript transcript_;
};

// It must outlive its Conversations. An `id` is a whole one, as find() gives it.
class Store {
public:
    // Creates the file if need be. An empty path keeps conversations in memory. Throws Unsupported for a later
    // format, and leaves a file that is no store as it is.
    explicit Store(const std::filesystem::path& path);

    // Takes an id, its beginning, or "last". Throws NotFound, and InvalidInput if several match.
    std::string find(const std::string& name) const;
    // Those that were not delegated, the latest first.
    std::vector<Listing> list() const;
    std::optional<std::string> delegated(const std::string& id, const std::string& call) const;
    Transcript read(const std::string& id) const;
    // Every entry, with the conversations that it delegated.
    Json describe(const std::string& id) const;

    Conversation create(const Provenance& provenance, const std::vector<Entry>& entries) const;
    // These two throw Busy for a conversation that is in use.
    Conversation open(const std::string& id) const;
    // With the conversations that it delegated.
    void remove(const std::string& id) const;

    // Throws InvalidInput for a delegated conversation, which belongs to its parent.
    void require_own(const std::string& id) const;

private:
    bool is_empty() const;
    Database::Row row_of(const std::string& id) const;

    Database database_;
};

}  // namespace surefoot::agent
