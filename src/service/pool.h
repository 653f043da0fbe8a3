// The models that may be used, by name. They load on demand within a memory budget, and the least recently used idle
// ones leave to make room. Safe to share between threads.
//
// Loads take place one at a time, in the order of arrival, on the pool's own thread. If the idle models do not make
// room for the next, busy ones are closed to new requests until they have drained, so no request waits for ever.
#pragma once

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "model/kind.h"
#include "service/service.h"

namespace surefoot {

class Embedder;

// What is known of a model without reading its weights.
struct ModelFacts {
    std::filesystem::path file;
    std::uint64_t file_bytes = 0;
    ModelKind kind = ModelKind::Generation;
    std::string architecture;
    std::uint64_t parameters = 0;
    std::string quantization;
    std::size_t context_length = 0;  // the most tokens of one request
    std::uint64_t memory = 0;        // the bytes that it takes of the budget while it is loaded
    bool reads_images = false;
};

// What a model of its kind offers; the rest is null.
struct LoadedModel {
    std::shared_ptr<Service> service;
    std::shared_ptr<Embedder> embedder;
};

// model_source() in service/source.h makes one. Both functions may throw, and neither downloads. They are never called
// at the same time.
struct ModelSource {
    std::string name;
    std::function<ModelFacts()> inspect;  // at the start, and again before each load
    std::function<LoadedModel()> load;
};

struct ModelStatus {
    std::string name;
    std::optional<ModelFacts> facts;  // none if it could not be inspected, as when it is not on the disk
    std::optional<Error> problem;     // why it could not be used, when that was last tried
    bool loaded = false;
    std::size_t leases = 0;
    std::size_t waiting = 0;  // for it to be loaded
    std::size_t loads = 0;
    EngineStats stats;  // of all its loads together
};

struct PoolOptions {
    // The budget in bytes. By default most of the memory that the process may use, or what `fallback` needs if that is
    // more.
    std::optional<std::uint64_t> memory;
    std::optional<std::string> fallback;  // the model that answers to every unknown name
};

class Pool {
    struct Entry;

public:
    // Keeps a model loaded. It must outlive the exchanges that it starts, and the pool must outlive it.
    class Lease {
    public:
        const std::string& name() const;
        const LoadedModel& model() const;
        // Throws InvalidInput for a model that does not generate text.
        Service& service() const;

    private:
        friend Pool;
        explicit Lease(std::shared_ptr<Entry> entry) : entry_(std::move(entry)) {}
        std::shared_ptr<Entry> entry_;  // the last copy gives the lease back
    };

    // Inspects every model and loads none. Throws InvalidInput if two have the same name.
    Pool(std::vector<ModelSource> sources, const PoolOptions& options);
    Pool(const Pool&) = delete;
    Pool& operator=(const Pool&) = delete;
    ~Pool();

    // Waits until the model is loaded, and meanwhile asks `abandoned` twenty times a second. Never call it while
    // holding another lease, since the room may have to come from that model.
    // Throws what status() and the source throw, TooLarge for a model that alone exceeds the budget, and Busy if too
    // many wait or the wait is abandoned.
    Lease acquire(std::string_view name, const std::function<bool()>& abandoned = {});

    // Neither of these loads a model or waits for a load.
    std::vector<ModelStatus> list() const;
    // Of the model that acquire() would give. A name's case does not count, nor does an ending of ":latest". Without a
    // fallback, an unknown name throws NotFound and an empty one InvalidInput; both list the known names.
    ModelStatus status(std::string_view name) const;
    // The same, but with no fallback.
    ModelStatus own_status(std::string_view name) const;

    std::uint64_t budget() const { return budget_; }

private:
    struct Waiter;
    using Lock = std::unique_lock<std::mutex>;

    Entry& named(std::string_view name, Entry* fallback) const;
    ModelStatus status_of(const Entry& entry) const;
    void release(Entry& entry);

    void run();
    bool advance(Lock& lock);
    void inspect(Entry& entry, Lock& lock);
    void check_size(Entry& entry) const;
    void load(Entry& entry, Lock& lock);
    void unload(Entry& entry, Lock& lock);
    std::vector<Entry*> victims(std::uint64_t bytes) const;
    void reopen();
    void answer_waiters(Entry& entry);

    std::vector<std::unique_ptr<Entry>> entries_;
    Entry* fallback_ = nullptr;
    std::uint64_t budget_ = 0;
    std::shared_ptr<void> shared_cores_;

    mutable std::mutex mutex_;
    std::condition_variable work_;
    std::list<Waiter*> waiters_;  // in the order of arrival
    Entry* room_for_ = nullptr;   // the model for which others are closed
    std::uint64_t uses_ = 0;      // the clock of "recently"
    bool closing_ = false;
    std::thread thread_;
};

}  // namespace surefoot
