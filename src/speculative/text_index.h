// Finds earlier places where a text's ending occurred. Memory is fixed, the oldest text is forgotten first, and a
// look-up takes the same time however much has been added.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace surefoot {

class TextIndex {
public:
    static constexpr std::size_t longest_match = 64;

    struct Match {
        std::size_t end = 0;     // where the text went on, counted over all that was ever added
        std::size_t length = 0;  // of the common ending, in bytes, up to longest_match
    };

    // Keeps at least the newest `capacity` bytes, in about a dozen bytes each.
    explicit TextIndex(std::size_t capacity);

    void append(std::string_view text);
    std::size_t size() const { return size_; }

    // Some of the places that share at least four bytes with the end of `text`, and that have text after them. Long
    // matches and new ones are preferred.
    std::vector<Match> find(std::string_view text) const;
    // At most `count` bytes from a match's end.
    std::string read(std::size_t from, std::size_t count) const;

private:
    // Hash chains over the endings of one length, newest first. Positions wrap around, and every hit is verified.
    struct Chains {
        std::size_t order = 0;
        std::vector<std::uint32_t> newest;
        std::vector<std::uint32_t> previous;
    };

    char at(std::size_t position) const { return ring_[position & (ring_.size() - 1)]; }
    std::size_t common_ending(std::string_view text, std::size_t end) const;

    std::string ring_;
    std::string tail_;  // the newest bytes again, in one piece
    std::size_t size_ = 0;
    std::array<Chains, 2> chains_;
};

}  // namespace surefoot
