// A source of guesses at the next token. A drafter belongs to one sequence.
//
// Drafters are asked one node at a time, and the likeliest guesses go into the draft. So a draft can copy a value,
// close it, run through the forced key that follows and start the next value. A drafter cannot change the answer: a
// wrong, illegal or out-of-range guess costs only time.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "base/hash.h"
#include "base/token.h"

namespace surefoot {

// What put a token into the answer.
enum class Origin : std::uint8_t { Sampled, Forced, History, Grammar, DraftModel, Recycled };
inline constexpr std::size_t origin_count = 6;

inline const char* name_of(Origin origin) {
    constexpr std::array<const char*, origin_count> names{"sampled", "forced",      "history",
                                                          "grammar", "draft_model", "recycled"};
    return names.at(static_cast<std::size_t>(origin));
}

struct Guess {
    // The evidence of a drafter that learns its own rates.
    static constexpr std::uint64_t learned = 0;

    Token token = 0;
    Origin origin = Origin::History;
    // Guesses with equal evidence are right equally often. That rate is learned, starting from `prior`.
    std::uint64_t evidence = 0;
    double prior = 0.5;
};

// Evidence made of small integers and enumerators. The first names the kind of guess.
template <class... Features>
constexpr std::uint64_t evidence_of(const char* kind, Features... features) {
    std::uint64_t key = 0;
    for (; *kind != '\0'; ++kind) key = key * 131 + static_cast<unsigned char>(*kind);
    ((key = mix(key) + static_cast<std::uint64_t>(features)), ...);
    return key;
}

// A token that was guessed, with the best rate of any guess at it. That is below 1.
struct Choice {
    Token token = 0;
    Origin origin = Origin::Forced;
    double rate = 1;
};

struct Situation {
    TokenSpan tokens;               // the prompt, the generated tokens and one branch of the draft
    std::string_view text;          // their pieces, joined
    std::size_t settled_bytes = 0;  // the text without the draft; it only grows
    std::size_t node = 0;           // the place in the draft that the guesses would follow
    std::size_t depth = 0;          // the drafted tokens that lead there
    bool on_trunk = true;           // each of them was the likeliest guess; such nodes are asked about in order
    const TokenMask* mask = nullptr;
    std::span<const Choice> choices{};  // for a drafter that is asked after the others: theirs
    // For a drafter that takes real time: the acceptance rate of the best guess so far, what a sure guess would save,
    // and what verifying any guess adds to the step.
    double best_rate = 0;
    double saving_ms = 0;
    double verify_ms = 0;

    bool allows(Token token) const { return mask == nullptr || mask->has(token); }
};

class Drafter {
public:
    Drafter() = default;
    Drafter(const Drafter&) = delete;
    Drafter& operator=(const Drafter&) = delete;
    virtual ~Drafter() = default;

    // Appends any number of guesses.
    virtual void guess(const Situation& situation, std::vector<Guess>& guesses) = 0;
    // Tells what the model picked after a node of the last draft.
    virtual void learn(std::size_t /*node*/, Token /*picked*/) {}
};

}  // namespace surefoot
