#include "engine/engine.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "model/turns.h"

namespace surefoot {
namespace {

std::unique_ptr<Speculator> make_speculator(const Decoder& decoder, EngineOptions& options) {
    if (!options.speculate) return nullptr;
    return std::make_unique<Speculator>(decoder, std::move(options.speculation));
}

}  // namespace

Engine::Engine(std::unique_ptr<Decoder> decoder, EngineOptions options)
    : decoder_(std::move(decoder)),
      speculator_(make_speculator(*decoder_, options)),
      disk_cache_(std::move(options.disk_cache)),
      capacity_(options.parallel + options.queue),
      scheduler_(*decoder_, speculator_.get(), std::clamp<std::size_t>(options.parallel, 1, decoder_->shape().slots),
                 disk_cache_.get()),
      thread_([this] { run(); }) {}

Engine::~Engine() {
    {
        const std::scoped_lock lock(mutex_);
        closing_ = true;
    }
    wake_.notify_one();
    thread_.join();
}

Ticket Engine::submit(std::vector<Request> requests, const Hooks& hooks) {
    const auto mailbox = std::make_shared<Mailbox>(requests.size(), hooks.abandoned);
    std::vector<Job> jobs;
    jobs.reserve(requests.size());
    for (Request& request : requests) {
        const auto deliver = [this, mailbox, choice = jobs.size()](Update update) {
            update.choice = choice;
            if (update.is_last()) account(update);
            mailbox->put(std::move(update));
        };
        jobs.push_back({Sequence(std::make_shared<const Request>(std::move(request)), vocabulary(), context_length()),
                        hooks.processor, [this, mailbox] { return closing_ || mailbox->cancelled(); }, deliver,
                        mailbox.get(), jobs.empty() ? &mailbox->computed : nullptr});
    }

    const std::scoped_lock lock(mutex_);
    if (unfinished_ + jobs.size() > capacity_) {
        throw Error(ErrorCode::Busy, fmt::format("the queue is full with {} requests; try again later", unfinished_));
    }
    unfinished_ += jobs.size();
    std::ranges::move(jobs, std::back_inserter(arrivals_));
    wake_.notify_one();
    return Ticket(mailbox);
}

void Engine::run() {
    const auto step_if_needed = [this] {
        {
            const std::scoped_lock lock(mutex_);
            stats_.running = scheduler_.running();
            if (unfinished_ == 0) return false;
            for (Job& job : arrivals_) scheduler_.add(std::move(job));
            arrivals_.clear();
        }
        scheduler_.advance();
        return true;
    };
    for (;;) {
        {
            std::unique_lock lock(mutex_);
            wake_.wait(lock, [this] { return closing_ || unfinished_ > 0; });
            if (unfinished_ == 0) return;
        }
        take_turns(step_if_needed);
    }
}

void Engine::account(const Update& update) {
    const std::scoped_lock lock(mutex_);
    --unfinished_;
    stats_.running = scheduler_.running();
    stats_.failed += update.error ? 1 : 0;
    stats_.completed += update.finish == Finish::Stop ? 1 : 0;
    stats_.cut_short += update.finish == Finish::Length ? 1 : 0;
    stats_.cancelled += update.finish == Finish::Cancelled ? 1 : 0;
    stats_.totals += update.timings;
}

EngineStats Engine::stats() const {
    const std::scoped_lock lock(mutex_);
    EngineStats stats = stats_;
    stats.waiting = unfinished_ - stats.running;
    return stats;
}

}  // namespace surefoot
