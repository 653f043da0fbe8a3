// Spreads documents over servers of the same model. A document goes to the server with the fewest, and to another if
// that one is lost; a lost server is taken back when it answers again. Safe to share between threads.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <future>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "constraint/schema.h"
#include "extract/remote.h"

namespace surefoot::extract {

struct ReplicaOptions {
    std::vector<std::string> urls;
    std::string api_key;
    std::vector<std::string> model_names;  // under any of which a server may have the model
    Json request;                          // for /v1/extract, without the model and the document
    std::size_t parallel = 1;              // the documents that one server works on at once
};

class Replicas {
public:
    // Throws Error if a server is the wrong one, or if none can be reached.
    explicit Replicas(ReplicaOptions options);
    Replicas(const Replicas&) = delete;
    Replicas& operator=(const Replicas&) = delete;
    ~Replicas() { ending_ = true; }

    // How many documents keep them all busy.
    std::size_t capacity() const { return replicas_.size() * places_; }

    // As Extractor::extract. Throws Network once all the servers are lost.
    Record extract(std::string_view document, const Waiting& waiting);

    // A line for each server, with the records that it made.
    std::string summary();

private:
    using Clock = std::chrono::steady_clock;

    struct Replica {
        Remote remote;
        std::string model;
        std::string lost;  // why, or empty
        Clock::time_point next_look;
        std::size_t running = 0;
        std::size_t records = 0;
        std::future<std::string> look;  // for its model, while that is under way; last, so that it ends first
    };

    Replica& acquire(std::unique_lock<std::mutex>& lock, const Waiting& waiting);
    void start_look(Replica& replica);
    void look_after(Replica& replica);
    void lose(Replica& replica, const std::string& cause);
    Error all_lost() const;

    ReplicaOptions options_;
    Schema schema_;
    std::size_t places_;  // on each server: one more than it runs, so that the next is ready

    std::atomic<bool> ending_ = false;
    std::mutex mutex_;
    std::condition_variable changed_;
    std::vector<Replica> replicas_;
    Clock::time_point last_loss_;
};

}  // namespace surefoot::extract
