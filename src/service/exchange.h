// One request under way. Use it from one thread at a time; cancel() is safe from any. Destroying it cancels.
#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <optional>

#include "chat/reply.h"
#include "chat/reply_reader.h"
#include "engine/engine.h"

namespace surefoot {

// Gets the prompt's tokens that are computed, and all of them.
using PrefillObserver = std::function<void(std::size_t done, std::size_t total)>;

class Exchange {
public:
    Exchange(Engine& engine, CompiledRequest compiled, const Hooks& hooks);

    // Waits for the events of one choice's next step, which may be none. Nothing, once every choice has finished.
    // Throws what made a choice fail.
    std::optional<ReplyEvents> next();
    // Waits until next() would not have to. False if the deadline comes first.
    bool wait_until(std::chrono::steady_clock::time_point deadline) { return ticket_.wait_until(deadline); }
    // Waits until the first prompt has been read, and takes no event. The observer is called ten times a second, and
    // last with both numbers equal.
    void await_prefill(const PrefillObserver& observer);
    // Takes in all the remaining events.
    const Reply& wait();
    // Each choice still gets its Finished.
    void cancel() { ticket_.cancel(); }

    // What the events so far add up to.
    const Reply& reply() const { return reply_; }
    // The work done for the choices that have ended, even by failing.
    const Timings& spent() const { return spent_; }
    // Of the first choice, in tokens.
    std::size_t prompt_length() const { return prompt_length_; }
    bool constrained() const { return constrained_; }
    bool may_call() const { return may_call_; }

private:
    std::size_t prompt_length_;
    bool constrained_;
    bool may_call_;
    ReplyReader reader_;
    Reply reply_;
    Timings spent_;
    Ticket ticket_;
};

}  // namespace surefoot
