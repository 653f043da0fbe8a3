#include "extract/replicas.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "base/log.h"

namespace surefoot::extract {
namespace {

constexpr std::chrono::seconds look_interval(2);  // at a lost server
constexpr std::chrono::seconds patience(10);      // while all are lost

}  // namespace

Replicas::Replicas(ReplicaOptions options)
    : options_(std::move(options)), schema_(options_.request.at("schema")), places_(options_.parallel + 1) {
    for (const std::string& url : options_.urls) replicas_.push_back({Remote(url, options_.api_key)});
    for (Replica& replica : replicas_) start_look(replica);
    for (Replica& replica : replicas_) {
        try {
            replica.model = replica.look.get();
        } catch (const Unavailable& cause) {
            replica.lost = cause.what();
        }
    }
    if (std::ranges::count(replicas_, "", &Replica::lost) == 0) throw all_lost();
    for (Replica& replica : replicas_) {
        if (!replica.lost.empty()) lose(replica, std::exchange(replica.lost, ""));
    }
}

Record Replicas::extract(std::string_view document, const Waiting& waiting) {
    // A document that brings down whichever server gets it must not do so for ever.
    for (std::size_t losses = 0;; ++losses) {
        std::unique_lock lock(mutex_);
        Replica& replica = acquire(lock, waiting);
        Json request = options_.request;
        request["model"] = replica.model;
        ++replica.running;
        lock.unlock();
        const auto release = [&](Replica* used) {
            if (!lock.owns_lock()) lock.lock();
            --used->running;
            changed_.notify_all();
        };
        const std::unique_ptr<Replica, decltype(release)> place(&replica, release);
        try {
            Record record = replica.remote.extract(std::move(request), document, waiting);
            if (const std::optional<Violation> violation = schema_.check(record.json))
                throw Unavailable("it sent a record that breaks the schema: " + violation->message);
            lock.lock();
            ++replica.records;
            return record;
        } catch (const Unavailable& cause) {
            lock.lock();
            lose(replica, cause.what());
            if (losses > replicas_.size()) {
                throw Error(ErrorCode::Internal, fmt::format("a server failed each time that it got this document, at "
                                                             "last {} ({})",
                                                             replica.remote.name(), cause.what()));
            }
        }
    }
}

Replicas::Replica& Replicas::acquire(std::unique_lock<std::mutex>& lock, const Waiting& waiting) {
    for (;; changed_.wait_for(lock, std::chrono::milliseconds(50))) {
        if (waiting) waiting();
        for (Replica& replica : replicas_) look_after(replica);
        Replica& best = *std::ranges::min_element(
            replicas_, {}, [](const Replica& replica) { return std::pair(!replica.lost.empty(), replica.running); });
        if (best.lost.empty() && best.running < places_) return best;
        if (!best.lost.empty() && Clock::now() >= last_loss_ + patience) throw all_lost();
    }
}

// On a thread of its own, since a machine that is gone does not even refuse.
void Replicas::start_look(Replica& replica) {
    replica.look = std::async(std::launch::async, [this, &replica] {
        return replica.remote.find_model(options_.model_names, [this] {
            if (ending_) throw Unavailable("the job has ended");
        });
    });
}

void Replicas::look_after(Replica& replica) {
    if (!replica.look.valid()) {
        if (!replica.lost.empty() && Clock::now() >= replica.next_look) start_look(replica);
        return;
    }
    if (replica.look.wait_for(std::chrono::seconds(0)) != std::future_status::ready) return;
    try {
        replica.model = replica.look.get();
        replica.lost.clear();
        log(LogLevel::Info, replica.remote.name() + " is back");
    } catch (const std::runtime_error& cause) {
        replica.lost = cause.what();
        replica.next_look = Clock::now() + look_interval;
    }
}

void Replicas::lose(Replica& replica, const std::string& cause) {
    if (!replica.lost.empty()) return;
    replica.lost = cause;
    last_loss_ = Clock::now();
    replica.next_look = last_loss_ + look_interval;
    log(LogLevel::Warning, fmt::format("going on without {} until it is back ({})", replica.remote.name(), cause));
}

Error Replicas::all_lost() const {
    std::string message = "no server can be reached:";
    for (const Replica& replica : replicas_) message += fmt::format(" {} ({}),", replica.remote.name(), replica.lost);
    message.pop_back();
    return {ErrorCode::Network, message};
}

std::string Replicas::summary() {
    const std::scoped_lock lock(mutex_);
    std::string text;
    for (const Replica& replica : replicas_)
        text +=
            fmt::format("{}: {} record{}\n", replica.remote.name(), replica.records, replica.records == 1 ? "" : "s");
    return text;
}

}  // namespace surefoot::extract
