#include "service/embedder.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/error.h"
#include "base/limits.h"
#include "model/turns.h"

namespace surefoot {
namespace {

void scale_to_unit_length(std::span<float> vector) {
    const double length = std::sqrt(std::inner_product(vector.begin(), vector.end(), vector.begin(), 0.0));
    for (float& value : vector) value = static_cast<float>(value / std::max(length, 1e-12));
}

}  // namespace

// All but `work` is under the embedder's mutex.
struct Embedder::Job {
    const Work work;
    Vectors result;
    std::size_t started = 0;
    std::size_t done = 0;
    std::optional<Error> failure;
    std::condition_variable ended;

    bool has_ended() const { return failure || done == work.inputs.size(); }

    void store(std::size_t input, std::span<const float> vector) {
        const std::span row(&result.values[input * work.dimensions], work.dimensions);
        std::ranges::copy(vector.first(row.size()), row.begin());
        if (work.normalize) scale_to_unit_length(row);
        if (!std::ranges::all_of(row, [](float value) { return std::isfinite(value); }))
            failure.emplace(ErrorCode::InvalidLogits, "the model gave a value that is not finite; it may be damaged");
        result.tokens += work.inputs[input].tokens.size();
        ++done;
    }
};

Embedder::Embedder(std::unique_ptr<EmbeddingModel> model, std::string name)
    : model_(std::move(model)), name_(std::move(name)), thread_([this] { serve(); }) {}

Embedder::~Embedder() {
    {
        const std::scoped_lock lock(mutex_);
        closing_ = true;
    }
    arrived_.notify_one();
    thread_.join();
}

Vectors Embedder::run(Work work, const Observer& observer) {
    Vectors room{work.dimensions, std::vector<float>(work.inputs.size() * work.dimensions)};
    if (work.inputs.empty()) return room;
    const std::shared_ptr<Job> job(new Job{std::move(work), std::move(room)});
    std::unique_lock lock(mutex_);
    if (queue_.size() >= limits::queued_requests)
        throw Error(ErrorCode::Busy, "too many requests are waiting for this model; try again later");

    queue_.push_back(job);
    arrived_.notify_one();
    while (!job->ended.wait_for(lock, std::chrono::milliseconds(50), [&] { return job->has_ended(); })) {
        const std::size_t done = job->done;
        lock.unlock();
        try {
            if (observer) observer(done);
        } catch (...) {
            lock.lock();
            std::erase(queue_, job);
            throw;
        }
        lock.lock();
    }
    if (!job->failure) return std::move(job->result);
    std::erase(queue_, job);
    throw Error(job->failure->code(), job->failure->message());  // with a text that no other thread shares
}

// The jobs take turns, an input at a time. No input is padded, so their lengths need not be alike.
std::vector<Embedder::Place> Embedder::take_batch() {
    std::vector<Place> batch;
    for (std::size_t tokens = 0; !queue_.empty() && batch.size() < shape().batch_inputs;) {
        const std::shared_ptr<Job> job = queue_.front();
        tokens += job->work.inputs[job->started].tokens.size();
        if (tokens > shape().batch_tokens && !batch.empty()) break;
        batch.push_back({job, job->started++});
        queue_.pop_front();
        if (job->started < job->work.inputs.size()) queue_.push_back(job);
    }
    return batch;
}

// Returns false if there was nothing to do.
bool Embedder::run_batch() {
    std::unique_lock lock(mutex_);
    const std::vector<Place> batch = take_batch();
    if (batch.empty()) return false;
    lock.unlock();
    std::vector<float> vectors;
    std::optional<Error> failure;
    try {
        std::vector<const EmbeddingInput*> inputs;
        for (const auto& [job, input] : batch) inputs.push_back(&job->work.inputs[input]);
        vectors = model_->run(inputs);
    } catch (...) {
        failure = current_error();
    }
    lock.lock();
    for (std::size_t row = 0; const auto& [job, input] : batch) {
        if (failure) {
            job->failure.emplace(failure->code(), failure->message());
        } else {
            job->store(input, std::span(vectors).subspan(row++ * shape().dimensions));
        }
        if (job->has_ended()) job->ended.notify_one();
    }
    return true;
}

void Embedder::serve() {
    std::unique_lock lock(mutex_);
    while (true) {
        arrived_.wait(lock, [this] { return closing_ || !queue_.empty(); });
        if (closing_) return;
        lock.unlock();
        take_turns([this] { return run_batch(); });
        lock.lock();
    }
}

}  // namespace surefoot
