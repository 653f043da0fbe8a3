// A conversation's state, which is a function of its entries alone. So a resumed conversation is the same as one that
// never stopped. docs/conversations.md describes the entries.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "agent/tool.h"
#include "base/json.h"
#include "chat/message.h"

namespace surefoot::agent {

struct Entry {
    std::string kind;
    Json data;
};

// What became of a call.
enum class Status : std::uint8_t {
    Ran,
    Lost,  // its server gave no reply
    Denied,
    Vetoed,
    Invalid,   // its tool is gone, or its arguments no longer fit
    Repeated,  // the same call had just been made
    Skipped,   // a new task came first
    Unknown,   // the run stopped while it was under way
};

std::string_view name_of(Status status);

struct Call {
    std::string id;
    std::string name;
    std::string arguments;  // JSON, as the model wrote it
    bool started = false;
    std::optional<Status> status;  // set together with the result
    Result result;
    std::optional<std::size_t> shown_bytes;  // of the result, once it has been cut to save room
};

struct Turn {
    enum class Kind : std::uint8_t { Task, Feedback, Reply };  // feedback says why an answer was refused

    Kind kind = Kind::Reply;
    std::string content;
    std::string reasoning;
    std::vector<Call> calls;
};

// A critic's verdict on an answer.
struct Review {
    struct Fault {
        std::string rule;
        std::string reason;
    };

    std::vector<Fault> faults;
    std::size_t revisions = 0;  // that came before it

    bool passed() const { return faults.empty(); }
    // A line for each fault.
    std::string complaints() const;
    // The same as a sentence, for whoever gets the answer.
    std::string warning() const { return "A critic found that the answer breaks these rules:\n" + complaints(); }
};

Json json_of(const Review& review);

Entry message_entry(const Turn& turn);
Entry result_entry(const Call& call, Status status, const Result& result);

class Transcript {
public:
    // Throws for an entry that lacks a field or names an unknown call.
    void apply(const Entry& entry);

    const std::vector<Turn>& turns() const { return turns_; }
    // The index of the latest task. A conversation begins with one.
    std::size_t task() const { return task_; }
    // The turns before this one have given way to the summary.
    std::size_t first_shown() const { return first_shown_; }
    const std::string& summary() const { return summary_; }
    const Json& settings() const { return settings_; }

    // The last one of the latest task, and whether it is of the last turn.
    const std::optional<Review>& review() const { return review_; }
    bool reviewed() const { return reviewed_; }

    bool is_answer(std::size_t turn) const;
    bool answered() const { return !turns_.empty() && is_answer(turns_.size() - 1); }
    // Whether the last entry is an outcome.
    bool closed() const { return closed_; }

    // What the model sees of the turns before `end`. Each call is followed by its result.
    Messages messages(std::size_t end) const;
    Messages messages() const { return messages(turns_.size()); }

private:
    void add_turn(const Json& data);
    void compact(const Json& data);
    Call& call(const std::string& id);
    std::string opening() const;

    std::vector<Turn> turns_;
    std::size_t task_ = 0;
    std::size_t first_shown_ = 0;
    std::string summary_;
    std::vector<std::size_t> kept_tasks_;  // those before first_shown_ that are still shown word for word
    Json settings_;
    std::optional<Review> review_;
    bool reviewed_ = false;
    bool closed_ = false;
};

// Valid UTF-8 in at most `bytes` bytes, or else in a bare note: the beginning, how much is missing, and the end.
std::string clip(std::string_view text, std::size_t bytes);

}  // namespace surefoot::agent
