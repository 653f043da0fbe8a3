// Continuous batching: admits waiting jobs as slots and cache allow, steps them together, and reports on each. It has
// no thread and no lock; Engine adds both.
//
// Jobs start in the order of arrival, but one that cannot start lets others pass, and requests with several choices
// take turns with the rest. A batch has one adapter, so jobs with different ones take turns too.
#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <list>
#include <memory>
#include <optional>

#include "engine/prefix_cache.h"
#include "engine/sequence.h"
#include "engine/step.h"

namespace surefoot {

namespace disk {
class Cache;
class Restore;
class Store;
}  // namespace disk

struct Job {
    Sequence sequence;
    std::function<void(std::span<float>, TokenSpan)> processor;  // may be empty
    std::function<bool()> cancelled;                             // asked before each step; may be empty
    std::function<void(Update)> deliver;
    const void* group = nullptr;                   // the same for the choices of one request
    std::atomic<std::size_t>* computed = nullptr;  // if given, it follows the tokens in the job's slot
};

class Scheduler {
public:
    // The speculator and the disk cache may be null. `parallel` is at most the decoder's slots; the other slots only
    // keep prefixes.
    Scheduler(Decoder& decoder, Speculator* speculator, std::size_t parallel, disk::Cache* disk = nullptr);
    Scheduler(const Scheduler&) = delete;
    Scheduler& operator=(const Scheduler&) = delete;
    ~Scheduler();

    void add(Job job);
    // One step for all running jobs. Every job gets exactly one last update, whatever fails.
    void advance();

    std::size_t running() const { return running_.size(); }
    std::size_t waiting() const { return waiting_.size(); }

private:
    struct Entry {
        Entry(Job given, const TimeSource& clock);
        Job job;
        RunningSequence state;
        bool started = false;
        std::size_t overtaken = 0;               // times that a later job was admitted while this one lacked cells
        std::size_t common = 0;                  // the longest prefix that any slot had when it started
        std::unique_ptr<disk::Restore> restore;  // while there is one, it sits out the steps
        std::unique_ptr<disk::Store> store;
    };
    using Entries = std::list<Entry>;

    void drop_cancelled(Entries& entries);
    void admit();
    AdapterId adapter_due();
    bool admit_one();
    bool has_cells_for(const Sequence& sequence) const;
    bool awaits_prefix(const Sequence& sequence, const PrefixCache::Match& match) const;
    void send_back(const void* group);
    void start(Entry& entry, const PrefixCache::Match& match);
    void begin_prefill(Entry& entry);
    void exchange_with_disk(Entry& entry);
    void evict_or_preempt();
    void report();
    void retire(Entries& entries, Entries::iterator entry, Update update);

    Decoder& decoder_;
    Speculator* speculator_;
    std::size_t parallel_;
    disk::Cache* disk_;
    PrefixCache cache_;
    Entries waiting_;
    Entries running_;        // oldest first
    AdapterId adapter_ = 0;  // whose turn it is
    std::size_t turn_steps_ = 0;
};

}  // namespace surefoot
