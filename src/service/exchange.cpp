#include "service/exchange.h"

#include <utility>

namespace surefoot {

Exchange::Exchange(Engine& engine, CompiledRequest compiled, const Hooks& hooks)
    : prompt_length_(compiled.requests.at(0).prompt.size()),
      constrained_(compiled.constrained),
      may_call_(compiled.plan && compiled.plan->may_call()),
      reader_(compiled),
      reply_(compiled.requests.size()),
      ticket_(engine.submit(std::move(compiled.requests), hooks)) {}

std::optional<ReplyEvents> Exchange::next() {
    std::optional<Update> update = ticket_.next();
    if (!update) return std::nullopt;
    if (update->is_last()) spent_ += update->timings;
    ReplyEvents events = reader_.read(std::move(*update));
    for (const ReplyEvent& event : events) reply_.add(event);
    return events;
}

void Exchange::await_prefill(const PrefillObserver& observer) {
    while (!wait_until(std::chrono::steady_clock::now() + std::chrono::milliseconds(100))) {
        const std::size_t done = ticket_.computed();
        if (done >= prompt_length_) break;
        observer(done, prompt_length_);
    }
    observer(prompt_length_, prompt_length_);
}

const Reply& Exchange::wait() {
    while (next()) {
    }
    return reply_;
}

}  // namespace surefoot
