#include "engine/scheduler.h"

#include <algorithm>
#include <iterator>
#include <utility>
#include <vector>

namespace surefoot {
namespace {

// A shared prefix of this many tokens is worth a wait or a checkpoint.
constexpr std::size_t worthwhile_prefix = 32;
// Cells kept free for each running answer when another job is admitted.
constexpr std::size_t headroom = 64;

}  // namespace

Scheduler::Entry::Entry(Job given) : job(std::move(given)), lane{.sequence = job.sequence} {
    if (job.processor) lane.processor = job.processor;
}

Scheduler::Scheduler(Decoder& decoder, Speculator* speculator, std::size_t parallel)
    : decoder_(decoder), speculator_(speculator), parallel_(parallel), cache_(decoder) {}

void Scheduler::add(Job job) { waiting_.emplace_back(std::move(job)); }

void Scheduler::advance() {
    try {
        drop_cancelled(running_);
        drop_cancelled(waiting_);
        admit();
        std::vector<Lane*> lanes;
        for (Entry& entry : running_) lanes.push_back(&entry.lane);
        if (!step(decoder_, speculator_, lanes)) make_room();
    } catch (...) {
        for (Entry& entry : running_) entry.lane.failure = std::current_exception();
        if (running_.empty() && !waiting_.empty()) retire(waiting_, waiting_.begin(), {.error = current_error()});
    }
    report();
}

void Scheduler::drop_cancelled(Entries& entries) {
    for (auto next = entries.begin(); next != entries.end();) {
        const auto entry = next++;
        if (!entry->job.cancelled || !entry->job.cancelled()) continue;
        entry->job.sequence.cancel();
        retire(entries, entry, entry->job.sequence.take_update());
    }
}

void Scheduler::admit() {
    while (!waiting_.empty() && running_.size() < parallel_) {
        Entry& entry = waiting_.front();
        const Sequence& sequence = entry.job.sequence;
        const auto match = sequence.request().use_cache ? cache_.find(sequence.tokens()) : PrefixCache::Match{};
        if (should_wait(entry, match)) return;
        start(entry, match);
        running_.splice(running_.end(), waiting_, waiting_.begin());
    }
}

bool Scheduler::should_wait(const Entry& entry, const PrefixCache::Match& match) const {
    const auto cells_for = [](const Sequence& sequence) {
        return sequence.tokens().size() + std::min(headroom, sequence.room());
    };
    const Sequence& sequence = entry.job.sequence;
    std::size_t cells = cells_for(sequence);
    for (const Entry& other : running_) {
        cells += cells_for(other.job.sequence);
        // The other is about to compute a prefix that this one needs too.
        const bool reading = other.lane.timings.steps == 0 && sequence.request().use_cache;
        if (reading &&
            common_prefix(other.job.sequence.tokens(), sequence.tokens()) >= match.common + worthwhile_prefix)
            return true;
    }
    return !running_.empty() && cells > decoder_.shape().cells;
}

void Scheduler::start(Entry& entry, const PrefixCache::Match& match) {
    Lane& lane = entry.lane;
    const Request& request = lane.sequence.request();
    const Stopwatch clock;
    lane.slot = cache_.acquire(match);
    if (std::exchange(entry.started, true)) return;

    lane.clock = clock;
    lane.timings.cache_n = decoder_.tokens(lane.slot).size();
    lane.timings.prompt_n = request.prompt.size() - lane.timings.cache_n;
    if (!decoder_.shape().forgetful) return;
    // Where this prompt parted from an earlier one, the next is likely to part too.
    const std::size_t last = request.prompt.size() - 1;
    const std::size_t stable = request.prompt.stable_length > 0 ? std::min(request.prompt.stable_length, last) : last;
    if (match.common >= lane.timings.cache_n + worthwhile_prefix && match.common < stable)
        lane.landmarks.push_back(match.common);
    lane.landmarks.push_back(stable);
}

// Old prefixes go first. Then the youngest job steps aside, and later computes its tokens again.
void Scheduler::make_room() {
    if (cache_.evict()) return;
    if (running_.size() == 1)
        throw Error(ErrorCode::ContextOverflow, "the cache has no room for this request; raise " + mention("context"));
    Lane& lane = running_.back().lane;
    decoder_.truncate(lane.slot, 0);
    cache_.release(lane.slot);
    lane.speculation.reset();
    waiting_.splice(waiting_.begin(), running_, std::prev(running_.end()));
}

void Scheduler::report() {
    for (auto next = running_.begin(); next != running_.end();) {
        const auto entry = next++;
        Update update;
        try {
            if (entry->lane.failure) std::rethrow_exception(entry->lane.failure);
            update = entry->job.sequence.take_update();
        } catch (...) {
            update.error = current_error();
        }
        if (update.is_last()) {
            retire(running_, entry, std::move(update));
        } else if (!update.tokens.empty() || !update.text.empty() || !update.reasoning.empty()) {
            entry->job.deliver(std::move(update));
        }
    }
}

void Scheduler::retire(Entries& entries, Entries::iterator entry, Update update) {
    const Sequence& sequence = entry->job.sequence;
    Timings& timings = update.timings = entry->lane.timings;
    timings.predicted_n = sequence.generated().size();
    timings.predicted_ms = timings.steps > 0 ? entry->lane.clock.ms() - timings.prompt_ms : 0;
    timings.retries = sequence.retries();
    for (const Generated& token : sequence.generated()) {
        timings.forced_n += token.origin == Origin::Forced ? 1 : 0;
        timings.draft_n_accepted += token.origin != Origin::Forced && token.origin != Origin::Sampled ? 1 : 0;
    }
    if (speculator_ != nullptr) {
        const CostCurve& costs = speculator_->planner().costs();
        timings.token_cost = costs.token_ms() / costs.ms(1);
        if (sequence.request().use_cache) speculator_->remember(sequence.tokens().last(timings.predicted_n));
    }
    if (&entries == &running_) cache_.release(entry->lane.slot);
    const auto deliver = std::move(entry->job.deliver);
    entries.erase(entry);
    deliver(std::move(update));
}

}  // namespace surefoot
