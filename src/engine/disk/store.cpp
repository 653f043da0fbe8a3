#include "engine/disk/store.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "engine/checkpoints.h"

namespace surefoot::disk {
namespace {

// Room for another question at the end of the same text, in tokens.
constexpr std::size_t question_tokens = 64;

}  // namespace

Store::Store(Cache& cache, const Prompt& prompt, const StoredPrefix& found, Slot slot, std::size_t common)
    : cache_(cache),
      tokens_(TokenSpan(prompt.tokens).first(prompt.size() - 1)),
      used_(found.used),
      parent_(cache.root(prompt.adapter)) {
    // The preamble and whatever has come twice are likely to come again. The rest is a guess.
    const std::size_t shared = std::min(std::max({prompt.preamble_length, found.common, common}), tokens_.size());
    const bool with_rest = tokens_.size() < shared + worthwhile_prefix || cache.admit_branch(tokens_.first(shared));
    if (cache.in_blocks()) {
        plan_blocks(found.length(), with_rest ? tokens_.size() : shared);
    } else {
        plan_checkpoints(prompt, cache.context().tokens(slot).size(), found.length(), shared, with_rest);
    }
}

void Store::plan_blocks(std::size_t stored, std::size_t length) {
    if (length < stored + worthwhile_prefix) return;
    for (; begin_ + block_tokens <= stored; begin_ += block_tokens)
        parent_ = segment_id(parent_, tokens_.subspan(begin_, block_tokens));
    for (std::size_t begin = begin_; begin < length; begin += block_tokens)
        ends_.push_back(std::min(begin + block_tokens, length));
}

// Each file holds the whole prefix. So but for the preamble, one must be half as long again as the last, and all those
// of a conversation take at most three times the bytes of its newest.
void Store::plan_checkpoints(const Prompt& prompt, std::size_t held, std::size_t stored, std::size_t shared,
                             bool with_rest) {
    const std::size_t stable = stable_length_of(prompt);
    std::vector<std::size_t> lengths{prompt.preamble_length, held, std::min(shared, stable)};
    if (with_rest) lengths.push_back(stable);
    if (with_rest && stable > shared + question_tokens) lengths.push_back(stable - question_tokens);
    std::ranges::sort(lengths);
    for (const std::size_t length : lengths) {
        const std::size_t growth = length == prompt.preamble_length ? 0 : stored / 2;
        if (length < held || length > tokens_.size() || length < stored + std::max(worthwhile_prefix, growth)) continue;
        ends_.push_back(length);
        stored = length;
    }
}

void Store::advance(Slot slot, bool others_wait) try {
    if (next_ == ends_.size()) return;
    const Tokens& cached = cache_.context().tokens(slot);
    const std::size_t held = common_prefix(cached, tokens_);
    for (std::size_t bytes = 0; next_ < ends_.size() && ends_[next_] <= held; ++next_) {
        const std::size_t end = ends_[next_];
        if (!cache_.in_blocks() && end != cached.size()) continue;
        if ((others_wait && bytes >= bytes_between_steps) || !cache_.writer().has_room()) return;
        bytes += copy(slot, end);
    }
} catch (...) {
    log(LogLevel::Warning, "a prompt could not be stored in the disk cache: " + current_error().message());
    next_ = ends_.size();
}

std::size_t Store::copy(Slot slot, std::size_t end) {
    const TokenSpan tokens = tokens_.subspan(begin_, end - begin_);
    std::size_t bytes = 0;
    if (!cache_.writer().holds(segment_name(parent_, tokens))) {
        Context& context = cache_.context();
        std::string state = cache_.in_blocks() ? context.save_range(slot, begin_, end) : context.save(slot);
        bytes = state.size();
        cache_.writer().add({parent_, Tokens(tokens.begin(), tokens.end()), std::move(state), used_at(used_, begin_)});
    }
    if (cache_.in_blocks()) {
        parent_ = segment_id(parent_, tokens);
        begin_ = end;
    }
    return bytes;
}

}  // namespace surefoot::disk
