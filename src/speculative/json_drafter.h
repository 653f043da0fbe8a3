// Guesses for JSON that is filled in from prose: which key comes next, where its value stands in the prompt, and where
// that value ends. History alone misses all three, because the text around a value differs between the two.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "speculative/drafter.h"
#include "speculative/json_place.h"
#include "speculative/passage.h"
#include "speculative/speller.h"

namespace surefoot {

class JsonDrafter final : public Drafter {
public:
    // `keys` are the schema's property names in their declared order.
    JsonDrafter(Speller& speller, Passage passage, std::size_t prompt_bytes, std::vector<std::string> keys);

    void guess(const Situation& situation, std::vector<Guess>& guesses) override;

private:
    struct Reading {
        JsonPlace place;
        std::size_t bytes = 0;   // of the sequence's text
        std::size_t cursor = 0;  // in the passage, after the value copied last
    };
    class Round;

    void read(Reading& reading, std::string_view text) const;
    std::optional<std::size_t> source_of(const Reading& reading, std::string_view key) const;
    void guess_key(Round& round, const JsonPlace& place) const;
    void guess_start(Round& round, const Reading& reading) const;
    void guess_rest(Round& round, const Reading& reading) const;
    void guess_end(Round& round, const Reading& reading, std::size_t cursor, std::uint64_t evidence,
                   double prior) const;

    Speller& speller_;
    Passage passage_;
    std::vector<std::string> keys_;
    Reading settled_;
};

}  // namespace surefoot
