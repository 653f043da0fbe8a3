// The responses that a later request may name. They are in memory only, and the least recently used go first.
#pragma once

#include <cstddef>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "chat/message.h"

namespace surefoot::responses {

// It has all of its conversation, so it outlives the responses before it.
struct Stored {
    std::string id;
    std::string response;            // JSON
    Messages input;                  // without the instructions
    std::vector<std::string> items;  // of the output, as JSON, by their index; empty for a call that was cut short

    std::size_t bytes() const;
};

// Whoever knows an id may read the response, so it cannot be guessed.
std::string new_response_id();
// It holds the response's id and the item's index, so the store needs no table of items.
std::string item_id(std::string_view kind, std::string_view response_id, std::size_t index);

// Safe to share between threads.
class Store {
public:
    // docs/responses.md states them.
    explicit Store(std::size_t responses = 4096, std::size_t bytes = std::size_t{128} << 20)
        : most_responses_(responses), most_bytes_(bytes) {}

    void add(Stored stored);
    // Both are null if there is none.
    std::shared_ptr<const Stored> find(std::string_view id);
    std::shared_ptr<const std::string> find_item(std::string_view id);
    bool erase(std::string_view id);

private:
    using Entries = std::list<std::shared_ptr<const Stored>>;

    Entries::iterator place_of(std::string_view id);

    std::size_t most_responses_;
    std::size_t most_bytes_;
    std::mutex mutex_;
    Entries entries_;  // the most recently used first
    std::size_t bytes_ = 0;
};

}  // namespace surefoot::responses
