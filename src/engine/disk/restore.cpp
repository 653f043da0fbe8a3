#include "engine/disk/restore.h"

#include <chrono>
#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "engine/checkpoints.h"

namespace surefoot::disk {
namespace {

// A lookup mostly ends within this, which spares the request sitting a step out.
constexpr std::chrono::milliseconds reading_grace(2);

}  // namespace

Restore::Restore(Cache& cache, const Prompt& prompt, Slot slot)
    : cache_(cache),
      root_(cache.root(prompt.adapter)),
      tokens_(TokenSpan(prompt.tokens).first(prompt.size() - 1)),
      slot_(slot) {
    start_reading(true);
}

// Where no thread can be started, the work is deferred to advance().
void Restore::start_reading(bool look_up) {
    reading_ = std::async([this, look_up, held = cache_.context().tokens(slot_).size()] {
        try {
            read(look_up, held);
        } catch (...) {
            log(LogLevel::Debug, "cannot read the disk cache: " + current_error().message());
            next_ = found_.chain.size();
        }
    });
}

void Restore::read(bool look_up, std::size_t held) {
    const Folder folder(cache_.folder());
    if (look_up) {
        found_ = find_stored(folder, root_, tokens_, cache_.in_blocks());
        if (found_.length() < held + worthwhile_prefix) next_ = found_.chain.size();
    }
    for (std::size_t bytes = 0; next_ < found_.chain.size() && bytes < bytes_between_steps; ++next_) {
        const StoredPrefix::Link& link = found_.chain[next_];
        if (link.end <= held) continue;
        std::optional<std::string> state = read_segment_state(folder, link.name);
        if (!state) {
            found_.chain.resize(next_);
            return;
        }
        bytes += state->size();
        pieces_.push_back({link.end, std::move(*state)});
    }
}

bool Restore::advance(const std::function<bool()>& evict) {
    if (reading_.wait_for(reading_grace) == std::future_status::timeout) return false;
    reading_.get();
    for (const Piece& piece : std::exchange(pieces_, {})) {
        while (!load(piece)) {
            if (!evict()) return true;
        }
    }
    if (next_ == found_.chain.size()) return true;
    start_reading(false);
    return false;
}

bool Restore::load(const Piece& piece) {
    Context& context = cache_.context();
    const TokenSpan tokens = tokens_.first(piece.end);
    if (cache_.in_blocks()) return context.load_range(slot_, tokens, piece.state);
    if (!context.load(slot_, tokens, piece.state)) return false;
    context.checkpoint(slot_, true);
    return true;
}

}  // namespace surefoot::disk
