#include "engine/prefix_cache.h"

#include <algorithm>

namespace surefoot {
namespace {

// A slot that would lose no more than this goes on in place. Otherwise its own conversation may still want the rest.
constexpr std::size_t small_loss = 8;

}  // namespace

PrefixCache::Match PrefixCache::find(TokenSpan tokens, AdapterId adapter) const {
    Match best{.adapter = adapter};
    for (Slot slot = 0; slot < entries_.size(); ++slot) {
        if (decoder_.adapter(slot) != adapter) continue;
        const std::size_t common = std::min(common_prefix(decoder_.tokens(slot), tokens), tokens.size() - 1);
        const std::size_t usable = decoder_.reachable(slot, common);
        best.common = std::max(best.common, common);
        const bool shorter = decoder_.tokens(slot).size() < decoder_.tokens(best.slot).size();
        if (usable > best.usable || (usable == best.usable && !entries_[slot].taken && shorter)) {
            best.slot = slot;
            best.usable = usable;
        }
    }
    return best;
}

Slot PrefixCache::acquire(const Match& match) {
    const bool is_free = !entries_[match.slot].taken;
    Slot slot = match.slot;
    if (!is_free || decoder_.tokens(slot).size() > match.usable + small_loss) {
        slot = oldest_free(true).value_or(oldest_free(false).value_or(slot));
    }
    decoder_.share(match.slot, slot, match.usable);
    // A sliding window can be cut back in place to lengths that cannot be copied.
    if (is_free && decoder_.tokens(slot).size() < match.usable) {
        decoder_.truncate(slot, 0);
        slot = match.slot;
        decoder_.truncate(slot, match.usable);
    }
    decoder_.set_adapter(slot, match.adapter);
    entries_[slot].taken = true;
    return slot;
}

void PrefixCache::release(Slot slot) { entries_[slot] = {.taken = false, .released = ++releases_}; }

bool PrefixCache::evict() {
    const std::optional<Slot> slot = oldest_free(false);
    if (slot) decoder_.truncate(*slot, 0);
    return slot.has_value();
}

std::optional<Slot> PrefixCache::oldest_free(bool empty) const {
    std::optional<Slot> oldest;
    for (Slot slot = 0; slot < entries_.size(); ++slot) {
        if (entries_[slot].taken || decoder_.tokens(slot).empty() != empty) continue;
        if (!oldest || entries_[slot].released < entries_[*oldest].released) oldest = slot;
    }
    return oldest;
}

}  // namespace surefoot
