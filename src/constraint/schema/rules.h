// A context-free grammar under construction. Equal rules are shared, and those that derive no text are left out, so
// the mask never leads into a dead end.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "constraint/regex/cursor.h"

namespace surefoot::schema {

struct Symbol {
    std::size_t id = 0;
    Repetition times{1, 1};

    Symbol repeated(Repetition repetition) const { return {id, repetition}; }
};

using Alternatives = std::vector<std::vector<Symbol>>;

struct Member {
    Symbol symbol;  // a key, a colon and a value
    bool required = false;
    bool declared = true;  // in a "properties"
};

// Members of which none comes before a required one that stands ahead of it.
using Chain = std::vector<Member>;

// The terminals for a character of a JSON string, which any terminal's body may name.
inline constexpr std::string_view any_character = "CHAR";     // in any spelling
inline constexpr std::string_view plain_character = "PLAIN";  // escaped only if it must be

// The body of a terminal for the JSON strings of that many such characters.
std::string strings_of(std::string_view character, Repetition length);

// The rules, followed by the definitions of the characters that they name.
std::string with_characters(std::string rules);

class Rules {
public:
    Symbol literal(std::string_view text);
    // `body` is in Lark's syntax, and must match some text.
    Symbol terminal(const std::string& body);
    Symbol nested_grammar(const std::string& expression);

    Symbol rule(Alternatives alternatives);
    // For a rule that may refer to itself.
    Symbol declare();
    void define(Symbol declared, Alternatives alternatives);

    // An object whose chains may interleave, with at most `most_tracked` required members. Optional members past that
    // number may repeat. Any number of `other` may come once the declared, required members stand.
    Symbol interleaved(std::vector<Chain> chains, Symbol other);
    static constexpr std::size_t most_tracked = 64;

    // A `%lark {...}` expression, or nothing if `start` derives no text.
    std::optional<std::string> lark(Symbol start) const;

private:
    enum class Kind : std::uint8_t { Literal, Terminal, Nested, Rule, Interleaved };

    struct Entry {
        Kind kind;
        std::string text;
        Alternatives alternatives;  // for Interleaved, one: what it cannot do without, then `other`
        std::vector<Chain> chains;
    };

    class Printer;

    Symbol shared(const std::string& key, Entry entry);
    Symbol added(Entry entry);
    std::vector<bool> productive() const;

    std::vector<Entry> entries_;
    std::unordered_map<std::string, std::size_t> by_content_;
    std::size_t lexemes_ = 0;
    std::size_t bytes_ = 0;  // of their text
};

}  // namespace surefoot::schema
