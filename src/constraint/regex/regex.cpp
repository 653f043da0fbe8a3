#include "constraint/regex/regex.h"

#include <algorithm>
#include <cctype>
#include <utility>

#include <fmt/core.h>

#include "base/text.h"
#include "constraint/limits.h"

namespace surefoot {
namespace {

using NodeKind = RegexNode::Kind;

RegexNode wrap(NodeKind kind, RegexNode part) {
    RegexNode node{.kind = kind};
    node.parts.push_back(std::move(part));
    return node;
}

RegexNode beyond(std::string_view construct, RegexNode looser = {}) {
    RegexNode node = wrap(NodeKind::Beyond, std::move(looser));
    node.construct = construct;
    return node;
}

CharSet set_of(std::initializer_list<CharSet::Range> ranges, bool negated) {
    CharSet set{.negated = negated};
    for (const auto& [first, last] : ranges) set.add(first, last);
    return set;
}

std::optional<CharSet> shorthand(char letter) {
    const bool negated = letter < 'a';
    if (letter == 'd' || letter == 'D') return set_of({{'0', '9'}}, negated);
    if (letter == 'w' || letter == 'W') return set_of({{'0', '9'}, {'A', 'Z'}, {'_', '_'}, {'a', 'z'}}, negated);
    if (letter != 's' && letter != 'S') return std::nullopt;
    CharSet set = set_of({{'\t', '\r'}, {0x2000, 0x200A}, {0x2028, 0x2029}}, negated);
    for (const char32_t space : std::u32string_view(U" \u00A0\u1680\u202F\u205F\u3000\uFEFF")) set.add(space, space);
    return set;
}

bool is_letter(char c) { return std::isalpha(static_cast<unsigned char>(c)) != 0; }

class RegexParser : Cursor {
public:
    explicit RegexParser(std::string_view source) : Cursor(source, "the regex") {}

    Regex parse() {
        if (text.size() > limits::regex_bytes) {
            fail(fmt::format("it is longer than {} bytes", limits::regex_bytes), ErrorCode::TooLarge);
        }
        RegexNode root = choice({}, 0);
        if (!done()) fail("this ) closes no group");
        return {std::move(root), standard_ + std::string(text.substr(copied_))};
    }

private:
    struct Flags {
        bool ignore_case = false;
        bool dot_all = false;
        bool multiline = false;
    };

    void respell(std::size_t begin, std::string_view replacement) {
        standard_ += text.substr(copied_, begin - copied_);
        standard_ += replacement;
        copied_ = at;
    }

    RegexNode choice(Flags flags, std::size_t depth) {
        if (depth > limits::regex_depth) {
            fail(fmt::format("groups are nested more than {} deep", limits::regex_depth), ErrorCode::TooLarge);
        }
        RegexNode node{.kind = NodeKind::Choice};
        do {
            RegexNode& sequence = node.parts.emplace_back();
            while (!done() && peek() != '|' && peek() != ')') sequence.parts.push_back(repeated(atom(flags, depth)));
        } while (take("|"));
        return node.parts.size() == 1 ? std::move(node.parts[0]) : std::move(node);
    }

    RegexNode repeated(RegexNode part) {
        const std::size_t begin = at;
        const auto repetition = take_repetition("");
        if (!repetition) return part;
        if (text.substr(begin).starts_with("{,")) respell(begin, repetition->suffix());
        RegexNode node = wrap(NodeKind::Repeat, std::move(part));
        node.repetition = *repetition;
        if (take("+")) return beyond("a possessive quantifier", std::move(node));
        take("?");
        return node;
    }

    RegexNode atom(Flags& flags, std::size_t depth) {
        const std::size_t begin = at;
        if (take("(")) return group(flags, depth);
        if (take("^")) return flags.multiline ? beyond("the m flag") : RegexNode{.kind = NodeKind::Start};
        if (take("$")) return flags.multiline ? beyond("the m flag") : RegexNode{.kind = NodeKind::End};
        if (take_repetition("")) fail("there is nothing to repeat");
        if (auto node = take_assertion()) return std::move(*node);

        loose_ = peek() == '{' || peek() == '}' || peek() == ']';
        CharSet set;
        if (take(".")) {
            set = flags.dot_all ? CharSet::everything() : set_of({{'\n', '\n'}, {'\r', '\r'}, {0x2028, 0x2029}}, true);
            loose_ = flags.dot_all;
        } else if (take("[")) {
            set = bracketed();
        } else if (auto named = take_named_set()) {
            set = std::move(*named);
        } else {
            set = CharSet::of(character());
        }
        if (loose_) respell(begin, set.regex());
        set.ignore_case = flags.ignore_case;
        return {.kind = NodeKind::Characters, .characters = std::move(set)};
    }

    std::optional<RegexNode> take_assertion() {
        const std::size_t begin = at;
        if (take("\\b") || take("\\B")) return beyond("a word boundary");
        if (take("\\A") || take("\\Z") || take("\\z")) {
            const bool start = text[at - 1] == 'A';
            respell(begin, start ? "^" : "$");
            return RegexNode{.kind = start ? NodeKind::Start : NodeKind::End};
        }
        if (take("\\k<")) {
            group_name('>');
        } else if (take_numbered_reference()) {
            take_number();
        } else {
            return std::nullopt;
        }
        return beyond("a backreference", RegexNode::any_text());
    }

    bool take_numbered_reference() { return peek(1) != '0' && is_digit(peek(1)) && take("\\"); }

    std::string_view name_until(char close) {
        const std::size_t end = text.find(close, at);
        if (end == std::string_view::npos) fail(fmt::format("a {} is missing", close));
        const std::size_t begin = std::exchange(at, end + 1);
        return text.substr(begin, end - begin);
    }

    // The name is copied into the standard spelling, where any other character would have a meaning.
    std::string_view group_name(char close) {
        const std::string_view name = name_until(close);
        const auto fits = [](char c) {
            return is_letter(c) || is_digit(c) || c == '_' || c == '$' || static_cast<unsigned char>(c) >= 0x80;
        };
        if (name.empty() || !std::ranges::all_of(name, fits)) fail("a group's name is letters, digits, _ and $");
        return name;
    }

    RegexNode group(Flags& outer, std::size_t depth) {
        const std::size_t begin = at - 1;
        Flags flags = outer;
        const auto body = [&] {
            RegexNode node = choice(flags, depth + 1);
            if (!take(")")) fail("a ) is missing");
            return node;
        };
        if (!take("?")) return body();
        if (take("=")) return wrap(NodeKind::Ahead, body());
        if (take("!")) return wrap(NodeKind::NotAhead, body());
        if (take(">")) return beyond("an atomic group", body());
        if (take("<=") || take("<!")) {
            body();
            return beyond("a lookbehind");
        }
        if (take("P=")) {
            respell(begin, fmt::format("\\k<{}>", group_name(')')));
            return beyond("a backreference", RegexNode::any_text());
        }
        if (take("#")) {
            name_until(')');
            respell(begin, "");
            return {};
        }
        if (take("<") || take("P<")) {
            respell(begin, fmt::format("(?<{}>", group_name('>')));
            return body();
        }
        read_flags(flags);
        if (take(":")) return body();
        ++at;
        outer = flags;
        return {};
    }

    void read_flags(Flags& flags) {
        for (bool on = true; peek() != ':' && peek() != ')'; ++at) {
            switch (peek()) {
                case '-': on = false; break;
                case 'i': flags.ignore_case = on; break;
                case 's': flags.dot_all = on; break;
                case 'm': flags.multiline = on; break;
                case 'u': break;
                default: fail("this kind of group or flag is not supported; the flags are i, m and s");
            }
        }
    }

    CharSet bracketed() {
        CharSet set;
        const bool negated = take("^");
        // In []a] Python takes the first bracket literally. ECMA ends the class there, which is meant in [^]*.
        const std::size_t next_bracket = text.find_first_of("[]", at + 1);
        bool literal_bracket = peek() == ']' && next_bracket != std::string_view::npos && text[next_bracket] == ']';
        loose_ = peek() == ']';
        for (; std::exchange(literal_bracket, false) || !take("]");) {
            if (done()) fail("a ] is missing");
            if (const auto named = take_named_set()) {
                set.add(*named);
                loose_ = loose_ || (peek() == '-' && peek(1) != ']');
                continue;
            }
            const char32_t first = character();
            const bool named_end = peek(1) == '\\' && (shorthand(peek(2)) || peek(2) == 'p' || peek(2) == 'P');
            loose_ = loose_ || (peek() == '-' && named_end);
            const char32_t last = peek(1) != ']' && !named_end && take("-") ? character() : first;
            if (last < first) fail("this range runs backwards");
            set.add(first, last);
        }
        set.negated = negated;
        return set;
    }

    std::optional<CharSet> take_named_set() {
        if (peek() != '\\') return std::nullopt;
        const char letter = peek(1);
        if (letter != 'p' && letter != 'P') {
            auto set = shorthand(letter);
            if (set) at += 2;
            return set;
        }
        at += 2;
        const bool braced = take("{");
        if (!braced) take_character();
        const std::string_view name = braced ? name_until('}') : text.substr(at - 1, 1);
        for (const char c : name) {
            if (!is_letter(c) && !is_digit(c) && c != '_' && c != '=') fail("this is no Unicode property");
        }
        loose_ = loose_ || !braced;
        return CharSet{.properties = {fmt::format("\\{}{{{}}}", letter, name)}};
    }

    char32_t character() {
        if (!take("\\")) return take_character();
        constexpr std::string_view letters = "tnrfvb";
        if (const std::size_t index = letters.find(peek()); index != std::string_view::npos) {
            ++at;
            return static_cast<char32_t>("\t\n\r\f\v\b"[index]);
        }
        if (take("x")) return peek() == '{' ? braced_hex() : hex(2);
        if (take("u")) return peek() == '{' ? braced_hex() : utf16_escape();
        if (std::string_view(R"(^$\.*+?()[]{}|/)").find(peek()) != std::string_view::npos) return take_character();
        loose_ = true;
        return rare_escape();
    }

    char32_t rare_escape() {
        if (take("U")) return hex(8);
        if (take("a")) return '\a';
        if (take("e")) return 0x1B;
        if (is_letter(peek(1)) && take("c")) return take_character() % 32;
        if (is_letter(peek())) fail(fmt::format("the escape \\{} is not supported", peek()));
        const auto octal = [this] { return peek() >= '0' && peek() <= '7'; };
        if (!octal()) return take_character();
        char32_t value = 0;
        for (int digits = 0; digits < 3 && octal(); ++digits) value = value * 8 + (take_character() - '0');
        return value;
    }

    char32_t hex(std::size_t digits) {
        const auto value = take_hex(digits);
        if (!value) fail("this escape lacks its hexadecimal digits");
        return *value;
    }

    char32_t braced_hex() {
        loose_ = true;
        ++at;
        const char32_t value = hex(std::min(text.find('}', at) - at, std::size_t{8}));
        if (!take("}")) fail("a } is missing");
        return value;
    }

    char32_t utf16_escape() {
        const char32_t high = hex(4);
        loose_ = loose_ || high >> 11 == 0x1B;
        const std::size_t before = at;
        const char32_t low = high >> 10 == 0x36 && take("\\u") ? take_hex(4).value_or(0) : 0;
        if (low >> 10 == 0x37) return 0x10000 + ((high & 0x3FFU) << 10) + (low & 0x3FFU);
        at = before;
        return high;
    }

    std::string standard_;
    std::size_t copied_ = 0;  // how much of the text standard_ covers
    bool loose_ = false;      // whether the current atom needs another spelling
};

}  // namespace

RegexNode RegexNode::any_text() {
    return wrap(NodeKind::Repeat, {.kind = NodeKind::Characters, .characters = CharSet::everything()});
}

Regex parse_regex(std::string_view source) { return RegexParser(source).parse(); }

}  // namespace surefoot
