// A token id, and a set of them.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace surefoot {

using Token = std::int32_t;
using Tokens = std::vector<Token>;
using TokenSpan = std::span<const Token>;

inline std::size_t common_prefix(TokenSpan a, TokenSpan b) {
    return static_cast<std::size_t>(std::mismatch(a.begin(), a.end(), b.begin(), b.end()).first - a.begin());
}

// A bit for each token: bit t % 32 of word t / 32.
class TokenMask {
public:
    TokenMask() = default;
    explicit TokenMask(std::size_t vocabulary_size) : words_((vocabulary_size + 31) / 32) {}

    bool has(Token token) const {
        const auto index = static_cast<std::size_t>(token);
        return index / 32 < words_.size() && (words_[index / 32] >> (index % 32) & 1U) != 0;
    }
    void add(Token token) { words_.at(static_cast<std::size_t>(token) / 32) |= 1U << (token % 32); }
    void remove(Token token) { words_.at(static_cast<std::size_t>(token) / 32) &= ~(1U << (token % 32)); }

    // The lowest ids in the set, at most `limit` of them.
    Tokens first(std::size_t limit) const {
        Tokens tokens;
        for (std::size_t i = 0; i < words_.size() && tokens.size() < limit; ++i) {
            for (std::uint32_t word = words_[i]; word != 0 && tokens.size() < limit; word &= word - 1) {
                tokens.push_back(static_cast<Token>(i * 32) + std::countr_zero(word));
            }
        }
        return tokens;
    }

    std::span<std::uint32_t> words() { return words_; }
    std::span<const std::uint32_t> words() const { return words_; }

private:
    std::vector<std::uint32_t> words_;
};

// At most the last `count` tokens of one run followed by another.
inline Tokens joined_ending(TokenSpan first, TokenSpan second, std::size_t count) {
    second = second.last(std::min(second.size(), count));
    first = first.last(std::min(first.size(), count - second.size()));
    Tokens ending(first.begin(), first.end());
    ending.insert(ending.end(), second.begin(), second.end());
    return ending;
}

}  // namespace surefoot
