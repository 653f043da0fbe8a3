#include "service/pool.h"

#include <algorithm>
#include <chrono>
#include <tuple>
#include <utility>

#include <fmt/format.h>

#include "base/limits.h"
#include "base/log.h"
#include "base/os/os.h"
#include "base/text.h"
#include "base/utf8.h"
#include "hub/file.h"
#include "model/memory.h"
#include "model/turns.h"

namespace surefoot {

struct Pool::Entry {
    ModelSource source;
    std::optional<ModelFacts> facts;
    std::optional<Error> problem;
    bool inspected = false;  // for the load that is due
    std::optional<LoadedModel> model;
    bool closed = false;  // to new leases, so that it drains and can leave
    std::size_t leases = 0;
    std::uint64_t last_use = 0;
    std::size_t loads = 0;
    EngineStats past;  // of its earlier loads

    EngineStats stats() const { return model && model->service ? model->service->engine().stats() : EngineStats{}; }
};

struct Pool::Waiter {
    Entry* entry;
    bool answered = false;  // with a lease, unless there is an error
    std::optional<Error> error;
    std::condition_variable wake;
};

namespace {

constexpr std::chrono::milliseconds abandonment_poll{50};
constexpr std::size_t longest_quoted_name = 200;

std::string plain_name(std::string_view name) {
    constexpr std::string_view default_tag = ":latest";  // Ollama's clients add it
    std::string plain = lower_case(name);
    if (plain.ends_with(default_tag)) plain.resize(plain.size() - default_tag.size());
    return plain;
}

// Copies of an exception share its text through a count that ThreadSanitizer cannot see, so each thread gets its own.
std::optional<Error> own_copy(const std::optional<Error>& error) {
    return error ? std::optional(Error(error->code(), error->message(), error->param())) : std::nullopt;
}

void add_ended(EngineStats& sum, const EngineStats& part) {
    sum.completed += part.completed;
    sum.cut_short += part.cut_short;
    sum.cancelled += part.cancelled;
    sum.failed += part.failed;
    sum.totals += part.totals;
}

// Runs it without the lock, and returns what it throws.
template <class Action>
std::optional<Error> unlocked(std::unique_lock<std::mutex>& lock, Action action) {
    std::optional<Error> error;
    lock.unlock();
    try {
        action();
    } catch (...) {
        error = current_error();
    }
    lock.lock();
    return error;
}

}  // namespace

const std::string& Pool::Lease::name() const { return entry_->source.name; }

const LoadedModel& Pool::Lease::model() const { return *entry_->model; }

Service& Pool::Lease::service() const {
    if (!model().service) throw Error(ErrorCode::InvalidInput, name() + " does not generate text", "model");
    return *model().service;
}

Pool::Pool(std::vector<ModelSource> sources, const PoolOptions& options) {
    for (ModelSource& source : sources) {
        if (std::ranges::any_of(entries_, [&](const auto& other) { return other->source.name == source.name; })) {
            throw Error(ErrorCode::InvalidInput,
                        fmt::format("two models are called {}; name each once, or give one an alias", source.name));
        }
        entries_.push_back(std::make_unique<Entry>(Entry{std::move(source)}));
    }
    if (options.fallback) fallback_ = &named(*options.fallback, nullptr);

    Lock lock(mutex_);
    for (const auto& entry : entries_) inspect(*entry, lock);
    // The rest is for the program, its requests and the system.
    const std::uint64_t most = usable_memory() / 5 * 4;
    budget_ = options.memory.value_or(std::max(most, fallback_ && fallback_->facts ? fallback_->facts->memory : 0));
    for (const auto& entry : entries_) check_size(*entry);

    if (entries_.size() > 1) shared_cores_ = share_cores();
    thread_ = std::thread([this] { run(); });
}

Pool::~Pool() {
    {
        const Lock lock(mutex_);
        closing_ = true;
    }
    work_.notify_one();
    thread_.join();
    entries_.clear();  // a cancelled request may still be in a pass
}

Pool::Entry& Pool::named(std::string_view name, Entry* fallback) const {
    Entry* alike = nullptr;
    const std::string plain = plain_name(name);
    for (const auto& entry : entries_) {
        if (entry->source.name == name) return *entry;
        if (alike == nullptr && plain_name(entry->source.name) == plain) alike = entry.get();
    }
    if (alike != nullptr) return *alike;
    if (fallback != nullptr) return *fallback;
    std::vector<std::string_view> names;
    for (const auto& entry : entries_) names.emplace_back(entry->source.name);
    const std::string known = fmt::format("the models here are {}", fmt::join(names, ", "));
    if (name.empty()) throw Error::at("model", "is required; " + known);
    throw Error(
        ErrorCode::NotFound,
        fmt::format("the model \"{}\" was not found; {}", to_valid_utf8(name.substr(0, longest_quoted_name)), known),
        "model");
}

ModelStatus Pool::status_of(const Entry& entry) const {
    ModelStatus status{.name = entry.source.name,
                       .facts = entry.facts,
                       .problem = own_copy(entry.problem),
                       .loaded = entry.model.has_value(),
                       .leases = entry.leases,
                       .waiting = static_cast<std::size_t>(std::ranges::count(waiters_, &entry, &Waiter::entry)),
                       .loads = entry.loads,
                       .stats = entry.stats()};
    add_ended(status.stats, entry.past);
    return status;
}

ModelStatus Pool::status(std::string_view name) const {
    const Lock lock(mutex_);
    return status_of(named(name, fallback_));
}

ModelStatus Pool::own_status(std::string_view name) const {
    const Lock lock(mutex_);
    return status_of(named(name, nullptr));
}

std::vector<ModelStatus> Pool::list() const {
    std::vector<ModelStatus> all;
    const Lock lock(mutex_);
    for (const auto& entry : entries_) all.push_back(status_of(*entry));
    return all;
}

Pool::Lease Pool::acquire(std::string_view name, const std::function<bool()>& abandoned) {
    Entry& entry = named(name, fallback_);
    Waiter waiter{&entry};
    Lock lock(mutex_);
    const bool is_open = entry.model && !entry.closed;
    if (!is_open && waiters_.size() >= limits::queued_requests) {
        throw Error(ErrorCode::Busy, fmt::format("{} requests wait for a model; try again later", waiters_.size()));
    }
    waiters_.push_back(&waiter);
    if (is_open) {
        answer_waiters(entry);
    } else {
        work_.notify_one();
    }

    std::optional<Error> given_up;
    while (!given_up && !waiter.wake.wait_for(lock, abandonment_poll, [&] { return waiter.answered; })) {
        given_up = unlocked(lock, [&] {
            if (abandoned && abandoned()) throw Error(ErrorCode::Busy, "the wait for the model was abandoned");
        });
    }
    if (!waiter.answered) {
        waiters_.remove(&waiter);
        if (std::ranges::count(waiters_, &entry, &Waiter::entry) == 0) entry.inspected = false;
        work_.notify_one();
        throw Error(*given_up);
    }
    lock.unlock();
    if (waiter.error) throw Error(*waiter.error);
    Lease lease({&entry, [this](Entry* leased) { release(*leased); }});
    if (given_up) throw Error(*given_up);
    return lease;
}

void Pool::release(Entry& entry) {
    const Lock lock(mutex_);
    entry.last_use = ++uses_;
    if (--entry.leases == 0 && !waiters_.empty()) work_.notify_one();
}

// Each gets a lease if the model is loaded, and otherwise its problem.
void Pool::answer_waiters(Entry& entry) {
    entry.inspected = false;
    std::erase_if(waiters_, [&](Waiter* waiter) {
        if (waiter->entry != &entry) return false;
        if (entry.model) {
            ++entry.leases;
            entry.last_use = ++uses_;
        } else {
            waiter->error = own_copy(entry.problem);
        }
        waiter->answered = true;
        waiter->wake.notify_one();
        return true;
    });
}

void Pool::run() {
    Lock lock(mutex_);
    while (!closing_) {
        if (!advance(lock)) work_.wait(lock);
    }
}

// Takes one step towards the first waiter's model. False if there is nothing to do but wait.
bool Pool::advance(Lock& lock) {
    if (room_for_ != nullptr && (waiters_.empty() || waiters_.front()->entry != room_for_)) reopen();
    // A model that cannot be loaded at all is refused without waiting for its turn.
    for (const Waiter* waiter : waiters_) {
        Entry& entry = *waiter->entry;
        if (entry.model || entry.inspected) continue;
        inspect(entry, lock);
        check_size(entry);
        entry.inspected = std::ranges::count(waiters_, &entry, &Waiter::entry) > 0;
        if (entry.problem) answer_waiters(entry);
        return true;
    }
    if (waiters_.empty()) return false;

    Entry& wanted = *waiters_.front()->entry;
    const std::vector<Entry*> leaving = victims(wanted.facts->memory);
    if (leaving.empty()) {
        reopen();
        load(wanted, lock);
        return true;
    }
    room_for_ = &wanted;
    for (Entry* entry : leaving) entry->closed = true;
    if (std::ranges::any_of(leaving, [](const Entry* entry) { return entry->leases > 0; })) return false;
    unload(*leaving.front(), lock);
    return true;
}

// The models that have to leave for this many more bytes: idle ones if they are enough. Otherwise those that are closed
// already come first, so that a model that has begun to drain is not exchanged for another again and again.
std::vector<Pool::Entry*> Pool::victims(std::uint64_t bytes) const {
    std::vector<Entry*> loaded;
    std::uint64_t needed = bytes;
    std::uint64_t idle = 0;
    for (const auto& entry : entries_) {
        if (!entry->model) continue;
        loaded.push_back(entry.get());
        needed += entry->facts->memory;
        idle += entry->leases == 0 ? entry->facts->memory : 0;
    }
    const bool must_drain = needed - idle > budget_;
    std::ranges::sort(loaded, {}, [&](const Entry* entry) {
        return std::tuple(must_drain && !entry->closed, entry->leases > 0, entry->last_use);
    });
    std::vector<Entry*> chosen;
    for (auto next = loaded.begin(); needed > budget_; ++next) {
        chosen.push_back(*next);
        needed -= (*next)->facts->memory;
    }
    // A small one may stay if a large one has to go anyway.
    for (std::size_t i = chosen.size(); i-- > 0;) {
        if (needed + chosen[i]->facts->memory > budget_) continue;
        needed += chosen[i]->facts->memory;
        chosen.erase(chosen.begin() + static_cast<std::ptrdiff_t>(i));
    }
    return chosen;
}

void Pool::reopen() {
    room_for_ = nullptr;
    for (const auto& entry : entries_) {
        if (std::exchange(entry->closed, false) && entry->model) answer_waiters(*entry);
    }
}

void Pool::inspect(Entry& entry, Lock& lock) {
    std::optional<ModelFacts> facts;
    entry.problem = unlocked(lock, [&] {
        facts = entry.source.inspect();
        os::return_free_memory();
    });
    entry.facts = std::move(facts);
}

void Pool::check_size(Entry& entry) const {
    if (!entry.facts || entry.facts->memory <= budget_) return;
    entry.problem = Error(ErrorCode::TooLarge,
                          fmt::format("{} needs {}, and the budget for all models is {}; raise ", entry.source.name,
                                      hub::spell_bytes(entry.facts->memory), hub::spell_bytes(budget_)) +
                              mention("memory") + ", lower " + mention("context") + ", or use a smaller quantization",
                          "model");
}

void Pool::load(Entry& entry, Lock& lock) {
    std::optional<LoadedModel> model;
    entry.problem = unlocked(lock, [&] {
        if (entries_.size() > 1)
            log(LogLevel::Info,
                fmt::format("loading {} ({})", entry.source.name, hub::spell_bytes(entry.facts->memory)));
        model = entry.source.load();
    });
    entry.model = std::move(model);
    entry.loads += entry.model ? 1 : 0;
    answer_waiters(entry);
    unlocked(lock, os::return_free_memory);
}

void Pool::unload(Entry& entry, Lock& lock) {
    // A request that was cancelled is counted when its last step ends.
    for (EngineStats stats = entry.stats(); stats.running + stats.waiting > 0; stats = entry.stats())
        work_.wait_for(lock, std::chrono::milliseconds(1));
    add_ended(entry.past, entry.stats());
    entry.closed = false;
    std::optional<LoadedModel> model = std::exchange(entry.model, std::nullopt);
    unlocked(lock, [&] {
        log(LogLevel::Info, "unloading " + entry.source.name);
        os::keep_heaps_short();
        model.reset();
        os::return_free_memory();
    });
}

}  // namespace surefoot
