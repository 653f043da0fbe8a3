#include "constraint/text_grammar.h"

#include <map>
#include <utility>
#include <vector>

#include "base/json.h"
#include "constraint/matcher.h"
#include "constraint/token_tables.h"

namespace surefoot {
namespace {

std::size_t append_literal(Expressions& grammar, std::string_view text) {
    Expression literal;
    for (std::size_t at = 0; at < text.size();) {
        literal.parts.push_back(grammar.size());
        grammar.push_back({.kind = Expression::Kind::Characters, .characters = CharSet::of(next_character(text, at))});
    }
    grammar.push_back(std::move(literal));
    return grammar.size() - 1;
}

CharSet without_escaped(const CharSet& set, const CharSet& escaped) {
    CharSet plain = set;
    if (set.negated) {
        plain.add(escaped);
        return plain;
    }
    CharSet outside = escaped;
    outside.add(CharSet{.ranges = set.ranges, .negated = true});
    outside.negated = true;
    plain.ranges.clear();
    plain.add(outside);
    for (std::string& property : plain.properties) property = "[" + property + R"(&&[^"\\\x00-\x1F]])";
    return plain;
}

// Each character gets the one spelling that dump_compact() gives it.
void escape_for_json(Expressions& grammar) {
    const std::size_t size = grammar.size();
    CharSet escaped = CharSet::of(0, 0x1F);
    escaped.add('"', '"');
    escaped.add('\\', '\\');
    std::map<char32_t, std::size_t> escapes;
    for (char32_t character = 0; character <= '\\'; ++character) {
        if (!escaped.has(character)) continue;
        const std::string string = dump_compact(Json(std::string(1, static_cast<char>(character))));
        escapes[character] = append_literal(grammar, string.substr(1, string.size() - 2));
    }
    for (std::size_t i = 0; i < size; ++i) {
        if (grammar[i].kind != Expression::Kind::Characters) continue;
        Expression choice{.kind = Expression::Kind::Choice};
        for (const auto& [character, escape] : escapes) {
            if (grammar[i].characters.has(character)) choice.parts.push_back(escape);
        }
        if (choice.parts.empty()) continue;
        CharSet plain = without_escaped(grammar[i].characters, escaped);
        if (plain.negated || !plain.ranges.empty() || !plain.properties.empty()) {
            choice.parts.push_back(grammar.size());
            grammar.push_back({.kind = Expression::Kind::Characters, .characters = std::move(plain)});
        }
        grammar[i] = std::move(choice);
    }
}

Matcher byte_matcher(const std::string& lark) {
    static const GrammarCompiler compiler(byte_vocabulary());
    return compiler.compile(lark);
}

}  // namespace

TextGrammar::TextGrammar(Expressions grammar) : grammar_(std::move(grammar)), alone_(lark_of(grammar_)) {
    byte_matcher(alone_);  // so that an error is this grammar's, and not the larger one's
}

TextGrammar TextGrammar::of_lark(std::string_view grammar) { return TextGrammar(parse_lark(grammar)); }

TextGrammar TextGrammar::of_regex(std::string_view regex) { return TextGrammar(expressions_of_regex(regex)); }

std::string TextGrammar::lark(std::string_view before, Spelling spelling, std::string_view after) const {
    Expressions grammar = grammar_;
    if (spelling == Spelling::Escaped) escape_for_json(grammar);
    const std::size_t opening = append_literal(grammar, before);
    const std::size_t closing = append_literal(grammar, after);
    grammar[0].parts = {opening, grammar_[0].parts.at(0), closing};
    return "%lark {\n" + lark_of(std::move(grammar), spelling == Spelling::BareToFirstEnd) + "}";
}

bool TextGrammar::matches(std::string_view text) const {
    Matcher matcher = byte_matcher(alone_);
    Tokens bytes;
    for (const char byte : text) bytes.push_back(static_cast<unsigned char>(byte));
    if (!matcher.accepts(bytes)) return false;
    for (const Token byte : bytes) matcher.advance(byte);
    return matcher.complete();
}

}  // namespace surefoot
