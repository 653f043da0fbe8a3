// Collects the rules of one Lark grammar, and writes a format's fixed text in a way that llguidance can follow.
//
// Its lexer takes the longest lexeme and never backs up. So fixed text is cut into words and single characters, of
// which none can run past the end of another, and free text is one lexeme that includes what ends it.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "model/vocabulary.h"

namespace surefoot::format {

// Every function returns an expression for the body of a rule.
class LarkWriter {
public:
    explicit LarkWriter(const Vocabulary& vocabulary) : vocabulary_(vocabulary) {}

    const Vocabulary& vocabulary() const { return vocabulary_; }

    // The same body gives the same name.
    std::string rule(const std::string& body);
    std::string terminal(const std::string& body);
    // A lexeme that ends as soon as it matches, whatever else could go on.
    std::string lazy(const std::string& body);
    std::string one_of(const std::vector<std::string>& alternatives);

    // For rules that refer to themselves or have a parameter. `head` is the name, with "::_" for a parameter.
    std::string declare();
    void define(const std::string& head, const std::vector<std::string>& alternatives);

    // Exactly this text, with no marker.
    static std::string text(std::string_view text);
    // The same, but each spelling of a marker is its token.
    std::string phrase(std::string_view text) const;
    // The same, cut as JSON's lexemes are, so that the lexer can follow it and a JSON answer side by side.
    static std::string json_text(std::string_view text);
    // Any text without markers, which may be empty.
    std::string free_text();
    // Any text, up to and including the first occurrence of a phrase.
    std::string until(std::string_view phrase);

    std::string grammar(const std::string& start) const;

private:
    std::string named(const char* prefix, const char* attributes, const std::string& body);

    const Vocabulary& vocabulary_;
    std::map<std::string, std::string> names_;
    std::size_t count_ = 0;
    std::string rules_;
};

}  // namespace surefoot::format
