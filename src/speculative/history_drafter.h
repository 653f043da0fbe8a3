// Guesses that the text goes on as it did the last time that it ended this way: in the prompt, in the output or in an
// earlier answer. It matches text, since the same words are split into other tokens in other surroundings.
#pragma once

#include <cstddef>
#include <vector>

#include "speculative/drafter.h"
#include "speculative/speller.h"
#include "speculative/text_index.h"

namespace surefoot {

class HistoryDrafter final : public Drafter {
public:
    // `expected_bytes` sizes the index of the sequence's own text.
    HistoryDrafter(Speller& speller, const TextIndex& earlier_answers, std::size_t prompt_bytes,
                   std::size_t expected_bytes);

    void guess(const Situation& situation, std::vector<Guess>& guesses) override;

private:
    Speller& speller_;
    const TextIndex& earlier_answers_;
    std::size_t prompt_bytes_;
    TextIndex own_;
};

}  // namespace surefoot
