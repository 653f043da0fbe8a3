#include "constraint/lark.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/error.h"
#include "base/text.h"
#include "base/utf8.h"
#include "constraint/gbnf/gbnf.h"
#include "constraint/regex/terminal.h"

namespace surefoot {
namespace {

// llguidance accepts the attribute, and leaves it to a sampler that knows of it.
bool sets_temperature(std::string_view lark) {
    constexpr std::string_view name = "temperature";
    bool in_head = true;  // of a line, before the rule's body
    bool in_attributes = false;
    for (std::size_t at = 0; at < lark.size(); ++at) {
        const char c = lark[at];
        if (c == '\n' && !in_attributes) in_head = true;
        if (!in_head) continue;
        in_attributes = c == '[' || (in_attributes && c != ']');
        if (!in_attributes) {
            in_head = !contains(":/\"]", lark.substr(at, 1));
        } else if (c == '[' || c == ',') {
            const std::string_view rest = trim_left(lark.substr(at + 1));
            if (rest.starts_with(name) && trim_left(rest.substr(name.size())).starts_with('=')) return true;
        }
    }
    return false;
}

}  // namespace

std::string lark_literal(std::string_view text) {
    if (valid_utf8_prefix(text) < text.size()) {
        throw Error(ErrorCode::InvalidConstraint, "a constraint's text must be valid UTF-8");
    }
    std::string out = "\"";
    for (const char c : text) {
        if (c == '"' || c == '\\') out += '\\';
        if (static_cast<unsigned char>(c) < 0x20 || c == 0x7F) {
            out += fmt::format("\\u{:04x}", static_cast<int>(c));
        } else {
            out += c;
        }
    }
    return out + '"';
}

std::string lark_from_regex(std::string_view regex) {
    const Terminal terminal = whole_text_terminal(parse_regex(regex).root);
    if (!terminal.lacks.empty()) {
        throw Error(ErrorCode::InvalidConstraint,
                    fmt::format("a regex constraint cannot enforce {}: leave it out, or make the regex the \"pattern\" "
                                "of a JSON Schema, which is checked after generation",
                                terminal.lacks));
    }
    return fmt::format("start: TEXT\nTEXT: {}\n", terminal.lark);
}

std::string lark_from_choices(const std::vector<std::string>& choices) {
    if (choices.empty()) throw Error(ErrorCode::InvalidConstraint, "the list of choices is empty: give at least one");
    std::string terminal;
    for (const std::string& choice : choices) {
        if (!choice.empty()) terminal += (terminal.empty() ? "" : " | ") + lark_literal(choice);
    }
    if (terminal.empty()) return "start: \"\"\n";
    const bool optional = std::ranges::any_of(choices, &std::string::empty);
    return fmt::format("start: CHOICE{}\nCHOICE: {}\n", optional ? "?" : "", terminal);
}

std::string lark_from_grammar(std::string_view grammar) {
    if (grammar.starts_with("\xEF\xBB\xBF")) grammar.remove_prefix(3);
    if (is_gbnf(grammar)) return lark_from_gbnf(grammar);
    if (sets_temperature(grammar)) {
        throw Error(ErrorCode::Unsupported, "temperature= on a rule is not supported: set the request's temperature");
    }
    return std::string(grammar);
}

}  // namespace surefoot
