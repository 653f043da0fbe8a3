#include "model/turns.h"

#include <algorithm>
#include <condition_variable>
#include <exception>
#include <list>
#include <mutex>
#include <thread>

namespace surefoot {
namespace {

class ComputeThread {
public:
    explicit ComputeThread(const TimeSource& clock) : clock_(clock), thread_([this] { serve(); }) {}

    ~ComputeThread() {
        {
            const std::scoped_lock lock(mutex_);
            closing_ = true;
        }
        work_.notify_one();
        thread_.join();
    }

    bool is_current() const { return std::this_thread::get_id() == thread_.get_id(); }

    void run(const std::function<bool()>& step) {
        Caller caller{step};
        std::unique_lock lock(mutex_);
        // Time in which it had no work earns it nothing.
        if (!callers_.empty()) caller.used_ms = (*neediest())->used_ms;
        callers_.push_back(&caller);
        work_.notify_one();
        caller.wake.wait(lock, [&] { return caller.done; });
        if (caller.failure) std::rethrow_exception(caller.failure);
    }

private:
    struct Caller {
        const std::function<bool()>& step;
        double used_ms = 0;
        bool done = false;
        std::exception_ptr failure;
        std::condition_variable wake;
    };

    std::list<Caller*>::iterator neediest() { return std::ranges::min_element(callers_, {}, &Caller::used_ms); }

    void serve() {
        std::unique_lock lock(mutex_);
        for (;;) {
            work_.wait(lock, [this] { return closing_ || !callers_.empty(); });
            if (closing_) return;
            const auto place = neediest();
            Caller& caller = **place;
            lock.unlock();
            const Stopwatch watch(clock_);
            bool more = false;
            try {
                more = caller.step();
            } catch (...) {
                caller.failure = std::current_exception();
            }
            lock.lock();
            caller.used_ms += watch.ms();
            if (more) {
                callers_.splice(callers_.end(), callers_, place);
            } else {
                callers_.erase(place);
                caller.done = true;
                caller.wake.notify_one();
            }
        }
    }

    const TimeSource& clock_;
    std::mutex mutex_;
    std::condition_variable work_;
    std::list<Caller*> callers_;  // among equals, the first goes next
    bool closing_ = false;
    std::thread thread_;
};

// Null if there is none and no clock to start one with.
std::shared_ptr<ComputeThread> compute_thread(const TimeSource* clock = nullptr) {
    struct Shared {
        std::mutex mutex;
        std::weak_ptr<ComputeThread> thread;
    };
    // Never destroyed, since an engine's thread may outlive main().
    static Shared* const shared = new Shared;
    const std::scoped_lock lock(shared->mutex);
    std::shared_ptr<ComputeThread> thread = shared->thread.lock();
    if (!thread && clock != nullptr) shared->thread = thread = std::make_shared<ComputeThread>(*clock);
    return thread;
}

}  // namespace

std::shared_ptr<void> share_cores(const TimeSource& clock) { return compute_thread(&clock); }

void take_turns(const std::function<bool()>& step) {
    if (const auto thread = compute_thread(); thread && !thread->is_current()) return thread->run(step);
    while (step()) {
    }
}

void take_turn(const std::function<void()>& step) {
    take_turns([&] {
        step();
        return false;
    });
}

}  // namespace surefoot
