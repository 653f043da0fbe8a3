#include "speculative/text_index.h"

#include <algorithm>
#include <bit>
#include <functional>

namespace surefoot {
namespace {

// A short ending finds more places; a long one finds the best place among many recent poor ones.
constexpr std::size_t short_order = 4;
constexpr std::size_t long_order = 14;
constexpr int probes = 8;

std::size_t bucket(std::string_view text, std::size_t order, std::size_t buckets) {
    return std::hash<std::string_view>{}(text.substr(text.size() - order)) & (buckets - 1);
}

}  // namespace

TextIndex::TextIndex(std::size_t capacity) : ring_(std::bit_ceil(std::max<std::size_t>(capacity, 256)), '\0') {
    for (std::size_t i = 0; i < chains_.size(); ++i) {
        chains_[i] = {i == 0 ? long_order : short_order, std::vector<std::uint32_t>(ring_.size() / 2),
                      std::vector<std::uint32_t>(ring_.size())};
    }
}

void TextIndex::append(std::string_view text) {
    for (const char byte : text) {
        // A place is listed once there is a byte after it.
        const std::size_t cell = size_ & (ring_.size() - 1);
        for (Chains& chains : chains_) {
            if (tail_.size() < chains.order) continue;
            std::uint32_t& newest = chains.newest[bucket(tail_, chains.order, chains.newest.size())];
            chains.previous[cell] = newest;
            newest = static_cast<std::uint32_t>(size_);
        }
        ring_[cell] = byte;
        ++size_;
        if (tail_.size() == 256) tail_.erase(0, tail_.size() - long_order);
        tail_ += byte;
    }
}

std::size_t TextIndex::common_ending(std::string_view text, std::size_t end) const {
    const std::size_t oldest = size_ - std::min(size_, ring_.size());
    const std::size_t limit = std::min({longest_match, text.size(), end - oldest});
    std::size_t length = 0;
    while (length < limit && at(end - 1 - length) == text[text.size() - 1 - length]) ++length;
    return length;
}

std::vector<TextIndex::Match> TextIndex::find(std::string_view text) const {
    std::vector<Match> matches;
    for (const Chains& chains : chains_) {
        if (text.size() < chains.order) continue;
        std::uint32_t link = chains.newest[bucket(text, chains.order, chains.newest.size())];
        std::size_t newer_age = 0;
        for (int probe = 0; probe < probes; ++probe) {
            const std::size_t age = static_cast<std::uint32_t>(size_) - link;
            if (age <= newer_age || age > std::min(size_, ring_.size())) break;
            const std::size_t end = size_ - age;
            if (const std::size_t length = common_ending(text, end); length >= chains.order)
                matches.push_back({end, length});
            link = chains.previous[end & (ring_.size() - 1)];
            newer_age = age;
        }
        if (!matches.empty()) break;
    }
    return matches;
}

std::string TextIndex::read(std::size_t from, std::size_t count) const {
    std::string text;
    for (std::size_t i = from; i < size_ && text.size() < count; ++i) text += at(i);
    return text;
}

}  // namespace surefoot
