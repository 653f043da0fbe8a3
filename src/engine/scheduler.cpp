#include "engine/scheduler.h"

#include <algorithm>
#include <iterator>
#include <set>
#include <utility>
#include <vector>

#include "engine/disk/restore.h"
#include "engine/disk/store.h"

namespace surefoot {
namespace {

// Cells kept free for each running answer when another job is admitted.
constexpr std::size_t headroom = 64;
// After this many, nobody passes a job that waits for cells, so the running ones end and it gets them.
constexpr std::size_t most_overtakes = 8;
// After a change of adapter, llama.cpp lays out its buffers again, which costs a few steps.
constexpr std::size_t steps_per_turn = 16;

}  // namespace

Scheduler::Entry::Entry(Job given, const TimeSource& clock)
    : job(std::move(given)), state{.sequence = job.sequence, .timer = SequenceTimer(clock)} {
    state.may_step_aside = true;
    if (job.processor) state.processor = job.processor;
}

Scheduler::Scheduler(Decoder& decoder, Speculator* speculator, std::size_t parallel, disk::Cache* disk)
    : decoder_(decoder), speculator_(speculator), parallel_(parallel), disk_(disk), cache_(decoder) {}

Scheduler::~Scheduler() = default;

void Scheduler::add(Job job) { waiting_.emplace_back(std::move(job), decoder_.clock()); }

void Scheduler::advance() {
    try {
        drop_cancelled(running_);
        drop_cancelled(waiting_);
        admit();
        std::vector<RunningSequence*> sequences;
        const AdapterId adapter = adapter_due();
        for (Entry& entry : running_) {
            exchange_with_disk(entry);
            if (entry.job.computed != nullptr) *entry.job.computed = decoder_.tokens(entry.state.slot).size();
            if (!entry.restore && decoder_.adapter(entry.state.slot) == adapter) sequences.push_back(&entry.state);
        }
        if (!step(decoder_, speculator_, sequences)) evict_or_preempt();
    } catch (...) {
        for (Entry& entry : running_) entry.state.failure = std::current_exception();
        if (running_.empty() && !waiting_.empty()) retire(waiting_, waiting_.begin(), {.error = current_error()});
    }
    report();
}

void Scheduler::drop_cancelled(Entries& entries) {
    for (auto next = entries.begin(); next != entries.end();) {
        const auto entry = next++;
        if (entry->state.aside.is_busy() || !entry->job.cancelled || !entry->job.cancelled()) continue;
        entry->job.sequence.cancel();
        retire(entries, entry, entry->job.sequence.take_update());
    }
}

void Scheduler::admit() {
    while (running_.size() < parallel_ && admit_one()) {
    }
}

AdapterId Scheduler::adapter_due() {
    std::set<AdapterId> wanted;
    for (const Entry& entry : running_) wanted.insert(decoder_.adapter(entry.state.slot));
    if (wanted.empty() || (wanted.contains(adapter_) && ++turn_steps_ < steps_per_turn)) return adapter_;
    turn_steps_ = 0;
    const auto next = wanted.upper_bound(adapter_);
    return adapter_ = next != wanted.end() ? *next : *wanted.begin();
}

bool Scheduler::admit_one() {
    std::vector<Entry*> lacking_cells;
    for (auto entry = waiting_.begin(); entry != waiting_.end(); ++entry) {
        const Sequence& sequence = entry->job.sequence;
        if (!has_cells_for(sequence)) {
            if (entry->overtaken >= most_overtakes) return false;
            lacking_cells.push_back(&*entry);
            continue;
        }
        const AdapterId adapter = sequence.request().prompt.adapter;
        const auto match = sequence.request().use_cache ? cache_.find(sequence.reusable(), adapter)
                                                        : PrefixCache::Match{.adapter = adapter};
        if (awaits_prefix(sequence, match)) continue;

        start(*entry, match);
        running_.splice(running_.end(), waiting_, entry);
        for (Entry* passed : lacking_cells) ++passed->overtaken;
        if (entry->job.group != nullptr) send_back(entry->job.group);
        return true;
    }
    return false;
}

bool Scheduler::has_cells_for(const Sequence& sequence) const {
    const auto cells_for = [](const Sequence& any) { return any.tokens().size() + std::min(headroom, any.room()); };
    std::size_t cells = cells_for(sequence);
    for (const Entry& other : running_) {
        cells += other.state.aside.is_busy() ? decoder_.tokens(other.state.slot).size() + headroom
                                             : cells_for(other.job.sequence);
    }
    return running_.empty() || cells <= decoder_.shape().cells;
}

// Whether a running job is about to compute a prefix that this one needs too.
bool Scheduler::awaits_prefix(const Sequence& sequence, const PrefixCache::Match& match) const {
    return sequence.request().use_cache && std::ranges::any_of(running_, [&](const Entry& other) {
               return !other.state.timer.is_past_prefill() && decoder_.adapter(other.state.slot) == match.adapter &&
                      common_prefix(other.job.sequence.tokens(), sequence.reusable()) >=
                          match.common + worthwhile_prefix;
           });
}

// Puts a request's other choices behind those that wait now. Later arrivals queue behind them, so they do not starve.
void Scheduler::send_back(const void* group) {
    Entries choices;
    for (auto next = waiting_.begin(); next != waiting_.end();) {
        const auto entry = next++;
        if (entry->job.group == group) choices.splice(choices.end(), waiting_, entry);
    }
    waiting_.splice(waiting_.end(), choices);
}

void Scheduler::start(Entry& entry, const PrefixCache::Match& match) {
    RunningSequence& state = entry.state;
    const bool resumes = std::exchange(entry.started, true);
    if (!resumes) state.timer.start();
    state.slot = cache_.acquire(match);
    if (resumes) return;

    entry.common = match.common;
    begin_prefill(entry);
    const Request& request = state.sequence.request();
    if (disk_ != nullptr && request.use_cache && !request.scoring && request.prompt.tiles.empty())
        entry.restore = std::make_unique<disk::Restore>(*disk_, request.prompt, state.slot);
}

// With the tokens that the slot holds now.
void Scheduler::begin_prefill(Entry& entry) {
    RunningSequence& state = entry.state;
    const Request& request = state.sequence.request();
    const std::size_t cached = decoder_.tokens(state.slot).size();
    state.timer.count_prompt(request.prompt.size(), cached);
    if (decoder_.shape().needs_checkpoints) state.checkpoints = PromptCheckpoints(request, cached, entry.common);
}

void Scheduler::exchange_with_disk(Entry& entry) {
    RunningSequence& state = entry.state;
    if (entry.restore && entry.restore->advance([this] { return cache_.evict(); })) {
        begin_prefill(entry);
        entry.store = std::make_unique<disk::Store>(*disk_, state.sequence.request().prompt, entry.restore->found(),
                                                    state.slot, entry.common);
        entry.restore.reset();
        for (const std::size_t length : entry.store->checkpoints()) state.checkpoints.add(length);
    }
    if (entry.store) entry.store->advance(state.slot, running_.size() > 1);
}

// Old prefixes go first. Then the youngest job is preempted, and later recomputes its tokens.
void Scheduler::evict_or_preempt() {
    if (cache_.evict()) return;
    if (running_.size() == 1)
        throw Error(ErrorCode::ContextOverflow, "the cache has no room for this request; raise " + mention("context"));
    RunningSequence& state = running_.back().state;
    state.aside.wait();
    running_.back().restore.reset();
    decoder_.truncate(state.slot, 0);
    cache_.release(state.slot);
    state.speculation.reset();
    waiting_.splice(waiting_.begin(), running_, std::prev(running_.end()));
}

void Scheduler::report() {
    for (auto next = running_.begin(); next != running_.end();) {
        const auto entry = next++;
        if (entry->state.aside.is_busy()) continue;
        Update update;
        try {
            update = entry->job.sequence.take_update();
        } catch (...) {
            if (!entry->state.failure) entry->state.failure = std::current_exception();
        }
        if (update.finish && !entry->state.failure) {
            retire(running_, entry, std::move(update));
            continue;
        }
        // A stream gets the tokens before a failure too, or what it shows would depend on how many a step took.
        if (!update.finish &&
            (!update.tokens.empty() || !update.prompt.empty() || !update.text.empty() || !update.reasoning.empty()))
            entry->job.deliver(std::move(update));
        try {
            if (entry->state.failure) std::rethrow_exception(entry->state.failure);
        } catch (...) {
            retire(running_, entry, {.error = current_error()});
        }
    }
}

void Scheduler::retire(Entries& entries, Entries::iterator entry, Update update) {
    const Sequence& sequence = entry->job.sequence;
    Timings& timings = update.timings = entry->state.timer.total(sequence);
    if (speculator_ != nullptr) {
        const CostCurve& costs = speculator_->planner().costs();
        timings.token_cost = costs.token_ms() / costs.ms(1);
        if (sequence.request().use_cache) speculator_->remember(sequence.tokens().last(timings.predicted_n));
    }
    if (&entries == &running_) {
        if (entry->store) entry->store->advance(entry->state.slot, running_.size() > 1);
        cache_.release(entry->state.slot);
    }
    const auto deliver = std::move(entry->job.deliver);
    entries.erase(entry);
    deliver(std::move(update));
}

}  // namespace surefoot
