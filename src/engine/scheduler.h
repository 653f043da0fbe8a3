// Continuous batching: admits waiting jobs as slots and cache allow, steps them together, and reports on each. It has
// no thread and no lock; Engine adds both.
#pragma once

#include <cstddef>
#include <functional>
#include <list>
#include <memory>
#include <optional>

#include "engine/prefix_cache.h"
#include "engine/sequence.h"
#include "engine/step.h"

namespace surefoot {

struct Job {
    Sequence sequence;
    std::function<void(std::span<float>, TokenSpan)> processor;  // may be empty
    std::function<bool()> cancelled;                             // asked before each step; may be empty
    std::function<void(Update)> deliver;
};

class Scheduler {
public:
    // The speculator may be null. `parallel` is at most the decoder's slots; the other slots only keep prefixes.
    Scheduler(Decoder& decoder, Speculator* speculator, std::size_t parallel);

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
    };
    using Entries = std::list<Entry>;

    void drop_cancelled(Entries& entries);
    void admit();
    bool should_wait(const Entry& entry, const PrefixCache::Match& match) const;
    void start(Entry& entry, const PrefixCache::Match& match);
    void evict_or_preempt();
    void report();
    void retire(Entries& entries, Entries::iterator entry, Update update);

    Decoder& decoder_;
    Speculator* speculator_;
    std::size_t parallel_;
    PrefixCache cache_;
    Entries waiting_;
    Entries running_;  // oldest first
};

}  // namespace surefoot
