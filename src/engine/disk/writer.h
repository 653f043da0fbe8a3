// Writes segments on a thread of its own, so that no step waits for the disk. A failure only warns. Safe to share
// between threads.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <mutex>
#include <set>
#include <string>
#include <thread>

#include "engine/disk/options.h"
#include "engine/disk/segment.h"

namespace surefoot::disk {

class Writer {
public:
    static constexpr std::uint64_t queue_bytes = std::uint64_t{256} << 20;

    explicit Writer(Options options);
    Writer(const Writer&) = delete;
    Writer& operator=(const Writer&) = delete;
    // Writes what is queued first.
    ~Writer();

    // A caller that asks before each add() keeps the queue within queue_bytes and one segment.
    bool has_room() const;
    // Whether a segment of this name is on its way to the disk.
    bool holds(const std::string& name) const;
    void add(Segment segment);

private:
    void run();
    void write(const std::deque<Segment>& segments);
    void warn_once(const Phrase& cause);

    Options options_;
    bool warned_ = false;  // only the thread uses it

    mutable std::mutex mutex_;
    std::condition_variable wake_;
    std::deque<Segment> queue_;
    // Both count what is being written too.
    std::set<std::string> names_;
    std::uint64_t bytes_ = 0;
    bool closing_ = false;
    std::thread thread_;
};

}  // namespace surefoot::disk
