#include "speculative/successor_table.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "base/hash.h"
#include "sampling/logits.h"

namespace surefoot {
namespace {

constexpr std::size_t row_width = 12;
constexpr float whole = 65535;
// However often a context was met, the shorter ones keep the rest of the say.
constexpr float most_trust = 0.8F;

}  // namespace

// The true denominator would cost more than all the rest of drafting.
Successors successors_in(std::span<const float> logits) {
    const std::vector<ScoredToken> best = best_tokens(logits, row_width);
    if (best.empty() || !std::isfinite(best.front().score)) return {};
    Successors successors;
    float total = 0;
    for (const auto [token, score] : best) {
        total += successors.emplace_back(Successor{token, std::exp(score - best.front().score)}).probability;
    }
    for (Successor& successor : successors) successor.probability /= total;
    return successors;
}

void add_to(Successors& sum, Successor part) {
    if (const auto same = std::ranges::find(sum, part.token, &Successor::token); same != sum.end()) {
        same->probability += part.probability;
    } else {
        sum.push_back(part);
    }
}

SuccessorTable::SuccessorTable(std::size_t contexts, std::uint16_t memory)
    : entries_(std::bit_ceil(std::max(contexts, ways))), memory_(memory) {}

SuccessorTable SuccessorTable::for_vocabulary(std::size_t tokens) {
    return {std::clamp<std::size_t>(2 * tokens, 1 << 12, 1 << 18), 64};
}

SuccessorTable::Place SuccessorTable::place_of(TokenSpan context) const {
    const std::uint64_t key = hash_of(context);
    const std::size_t first = key & (entries_.size() - ways);
    Place place{first, static_cast<std::uint16_t>(key >> 48), false};
    for (std::size_t index = first; index < first + ways; ++index) {
        if (entries_[index].rows > 0 && entries_[index].tag == place.tag) return {index, place.tag, true};
        if (entries_[index].rows < entries_[place.index].rows) place.index = index;
    }
    return place;
}

void SuccessorTable::average_in(Entry& entry, std::span<const Successor> successors) const {
    entry.rows = static_cast<std::uint16_t>(std::min<int>(entry.rows + 1, memory_));
    const float weight = 1.0F / static_cast<float>(entry.rows);
    Successors average;
    average.reserve(width + successors.size());
    for (std::size_t i = 0; i < width && entry.shares[i] > 0; ++i)
        average.push_back({entry.tokens[i], (1 - weight) * static_cast<float>(entry.shares[i]) / whole});
    for (const auto [token, probability] : successors) add_to(average, {token, weight * probability});
    std::ranges::sort(average, std::greater{}, &Successor::probability);
    average.resize(width);
    for (std::size_t i = 0; i < width; ++i) {
        entry.tokens[i] = average[i].token;
        entry.shares[i] = static_cast<std::uint16_t>(std::min(average[i].probability, 1.0F) * whole);
    }
}

void SuccessorTable::record(TokenSpan context, std::span<const Successor> successors) {
    for (std::size_t length = 1; length <= std::min(longest_context, context.size()); ++length) {
        const Place place = place_of(context.last(length));
        if (!place.found) entries_[place.index] = {.tag = place.tag};
        average_in(entries_[place.index], successors);
    }
}

Successors SuccessorTable::after(TokenSpan context) const {
    Successors mixture;
    float say = 1;
    for (std::size_t length = std::min(longest_context, context.size()); length > 0; --length) {
        const Place place = place_of(context.last(length));
        if (!place.found) continue;
        const Entry& entry = entries_[place.index];
        const auto rows = static_cast<float>(entry.rows);
        const float trust = std::min(rows / (rows + 1), most_trust);
        for (std::size_t i = 0; i < width && entry.shares[i] > 0; ++i)
            add_to(mixture, {entry.tokens[i], say * trust * static_cast<float>(entry.shares[i]) / whole});
        say *= 1 - trust;
    }
    return mixture;
}

std::string SuccessorTable::save() const {
    std::string saved;
    for (std::uint32_t index = 0; index < entries_.size(); ++index) {
        if (entries_[index].rows == 0) continue;
        saved.append(reinterpret_cast<const char*>(&index), sizeof index);
        saved.append(reinterpret_cast<const char*>(&entries_[index]), sizeof(Entry));
    }
    return saved;
}

bool SuccessorTable::load(std::string_view saved) {
    std::uint32_t index = 0;
    for (; saved.size() >= sizeof index + sizeof(Entry); saved.remove_prefix(sizeof index + sizeof(Entry))) {
        std::memcpy(&index, saved.data(), sizeof index);
        if (index >= entries_.size()) return false;
        std::memcpy(&entries_[index], saved.data() + sizeof index, sizeof(Entry));
    }
    return saved.empty();
}

}  // namespace surefoot
