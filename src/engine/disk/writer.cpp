#include "engine/disk/writer.h"

#include <csignal>
#include <utility>

#include <fmt/core.h>

#include "base/error.h"
#include "base/log.h"
#include "engine/disk/quota.h"
#include "hub/file.h"

namespace surefoot::disk {
namespace {

// The holder of the lock may have been suspended, and this process must still be able to end.
constexpr std::chrono::seconds lock_patience(10);

}  // namespace

Writer::Writer(Options options) : options_(std::move(options)), thread_([this] { run(); }) {}

Writer::~Writer() {
    {
        const std::scoped_lock lock(mutex_);
        closing_ = true;
    }
    wake_.notify_one();
    thread_.join();
}

bool Writer::has_room() const {
    const std::scoped_lock lock(mutex_);
    return bytes_ < queue_bytes;
}

bool Writer::holds(const std::string& name) const {
    const std::scoped_lock lock(mutex_);
    return names_.contains(name);
}

void Writer::add(Segment segment) {
    std::string name = segment_name(segment.parent, segment.tokens);
    const std::scoped_lock lock(mutex_);
    queue_.push_back(std::move(segment));
    bytes_ += queue_.back().file_bytes();
    names_.insert(std::move(name));
    wake_.notify_one();
}

void Writer::run() {
    // A write past `ulimit -f` then fails, instead of ending the process.
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);

    // The first pass has no segments, and only brings the folder within its limit.
    for (std::deque<Segment> segments;;) {
        try {
            write(segments);
        } catch (...) {
            warn_once(current_error().message());
        }
        std::uint64_t bytes = 0;
        std::vector<std::string> names;
        for (const Segment& segment : std::exchange(segments, {})) {
            bytes += segment.file_bytes();
            names.push_back(segment_name(segment.parent, segment.tokens));
        }
        std::unique_lock lock(mutex_);
        bytes_ -= bytes;
        for (const std::string& name : names) names_.erase(name);
        wake_.wait(lock, [this] { return closing_ || !queue_.empty(); });
        if (queue_.empty()) return;
        segments.swap(queue_);
    }
}

void Writer::write(const std::deque<Segment>& segments) {
    const Folder folder(options_.folder);
    if (!folder.lock(segments.empty() ? std::chrono::seconds(0) : lock_patience)) {
        if (segments.empty()) return;
        throw Error(ErrorCode::Busy, "another process keeps the folder locked");
    }
    Quota quota(folder, options_.bytes);
    for (const Segment& segment : segments) {
        if (quota.admit(segment_name(segment.parent, segment.tokens), {segment.file_bytes(), segment.used})) {
            write_segment(folder, segment);
        } else {
            warn_once(fmt::format("{} is too little; raise ", hub::spell_bytes(options_.bytes)) +
                      mention("cache_size"));
        }
    }
}

void Writer::warn_once(const Phrase& cause) {
    if (std::exchange(warned_, true)) return;
    log(LogLevel::Warning, fmt::format("a prompt could not be stored whole in {}: ", options_.folder.string()) + cause);
}

}  // namespace surefoot::disk
