// Runs requests from any number of threads on one decoder, with a thread of its own.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "base/limits.h"
#include "engine/request.h"
#include "engine/scheduler.h"
#include "engine/ticket.h"

namespace surefoot {

struct EngineOptions {
    std::size_t parallel = 1;  // at most the decoder's slots
    std::size_t queue = limits::queued_requests;
    bool speculate = true;
    SpeculatorOptions speculation;
    std::shared_ptr<disk::Cache> disk_cache;  // of the decoder that the engine gets; may be null
};

// Both are called on the engine's thread, and may be empty.
struct Hooks {
    std::function<void(std::span<float>, TokenSpan)> processor;  // each request gets its own copy
    std::function<bool()> abandoned;                             // asked before each step; true cancels
};

struct EngineStats {
    std::size_t running = 0;
    std::size_t waiting = 0;
    std::size_t completed = 0;
    std::size_t cut_short = 0;
    std::size_t cancelled = 0;
    std::size_t failed = 0;
    Timings totals;
};

class Engine {
public:
    Engine(std::unique_ptr<Decoder> decoder, EngineOptions options);
    Engine(const Engine&) = delete;
    Engine& operator=(const Engine&) = delete;
    // Cancels what still runs, and waits for the disk cache's writes.
    ~Engine();

    // Queues all of the requests or none. Throws Busy when the queue is full, and what Sequence's constructor throws.
    Ticket submit(std::vector<Request> requests, const Hooks& hooks = {});

    EngineStats stats() const;
    const std::shared_ptr<const Vocabulary>& vocabulary() const { return decoder_->vocabulary(); }
    std::size_t context_length() const { return decoder_->shape().length; }
    bool batch_invariant() const { return decoder_->batch_invariant(); }
    bool speculates() const { return speculator_ != nullptr; }

private:
    void run();
    void account(const Update& update);

    std::unique_ptr<Decoder> decoder_;
    std::unique_ptr<Speculator> speculator_;
    std::shared_ptr<disk::Cache> disk_cache_;
    std::size_t capacity_;
    Scheduler scheduler_;

    mutable std::mutex mutex_;
    std::condition_variable wake_;
    std::vector<Job> arrivals_;
    std::size_t unfinished_ = 0;
    EngineStats stats_;
    std::atomic<bool> closing_ = false;
    std::thread thread_;
};

}  // namespace surefoot
