// A cache of the most recently used values, keyed by their source text. Safe to share between threads.
#pragma once

#include <cstddef>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

namespace surefoot {

template <class Value>
class LruCache {
public:
    // A value is taken to grow with its key, so `key_bytes` bounds the memory. The newest entry always stays.
    LruCache(std::size_t entries, std::size_t key_bytes) : max_entries_(entries), max_bytes_(key_bytes) {}

    // `make` runs outside the lock, so that one slow value holds up no other.
    template <class Make>
    std::shared_ptr<const Value> get(const std::string& key, Make make) {
        if (auto found = find(key)) return found;
        std::shared_ptr<const Value> value = make();
        Entries evicted;
        const std::lock_guard lock(mutex_);
        if (index_.contains(key)) return value;
        entries_.emplace_front(key, value);
        index_.emplace(entries_.front().first, entries_.begin());
        bytes_ += key.size();
        while (entries_.size() > 1 && (entries_.size() > max_entries_ || bytes_ > max_bytes_)) {
            bytes_ -= entries_.back().first.size();
            index_.erase(entries_.back().first);
            evicted.splice(evicted.end(), entries_, std::prev(entries_.end()));
        }
        return value;
    }

private:
    using Entries = std::list<std::pair<std::string, std::shared_ptr<const Value>>>;

    std::shared_ptr<const Value> find(const std::string& key) {
        const std::lock_guard lock(mutex_);
        const auto it = index_.find(key);
        if (it == index_.end()) return nullptr;
        entries_.splice(entries_.begin(), entries_, it->second);
        return it->second->second;
    }

    std::size_t max_entries_;
    std::size_t max_bytes_;
    std::mutex mutex_;
    Entries entries_;  // newest first
    std::unordered_map<std::string_view, typename Entries::iterator> index_;
    std::size_t bytes_ = 0;
};

}  // namespace surefoot
