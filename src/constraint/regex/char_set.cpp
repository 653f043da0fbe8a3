#include "constraint/regex/char_set.h"

#include <algorithm>
#include <bit>
#include <cstdint>

#include <fmt/core.h>

#include "base/utf8.h"

namespace surefoot {
namespace {

constexpr char32_t first_surrogate = 0xD800;
constexpr char32_t last_surrogate = 0xDFFF;

std::string spelled(char32_t character, bool in_class) {
    const auto among = [&](std::string_view list) {
        return character < 0x80 && list.find(static_cast<char>(character)) != std::string_view::npos;
    };
    if (character < 0x20 || character == 0x7F || (in_class && among("-&~"))) {
        return fmt::format("\\x{:02X}", static_cast<std::uint32_t>(character));
    }
    std::string out = among(R"(^$\.*+?()[]{}|/)") ? "\\" : "";
    append_utf8(out, character);
    return out;
}

// Only for control characters, the quote and the backslash.
bool property_has(std::string_view property, char32_t character) {
    const std::size_t start = property.find_last_of("{=") + 1;
    const std::string_view name = property.substr(start, property.size() - start - 1);
    const auto is = [&](std::initializer_list<std::string_view> names) {
        return std::ranges::find(names, name) != names.end();
    };
    bool has = is({"Any", "ASCII", "Assigned", "Common", "Zyyy"});
    if (character < 0x20) {
        has = has || is({"C", "Cc", "Control", "cntrl", "Other"}) ||
              (character >= '\t' && character <= '\r' && is({"White_Space", "space"}));
    } else {
        has = has || is({"P", "Po", "Punctuation", "punct", "Other_Punctuation"});
    }
    return has != (property[1] == 'P');
}

bool json_escapes(char32_t character) { return character < 0x20 || character == '"' || character == '\\'; }

// A regex for what follows the backslash in the escapes of the set's characters.
std::string json_escape_tails(const CharSet& set) {
    constexpr std::string_view short_ones = "\"\\\b\f\n\r\t";
    constexpr std::string_view letters = "\"\\bfnrt";
    std::string out;
    const auto add = [&](std::string_view prefix, const std::string& choices) {
        if (!choices.empty()) out += fmt::format("{}{}[{}]", out.empty() ? "" : "|", prefix, choices);
    };
    std::string choices;
    for (std::size_t i = 0; i < letters.size(); ++i) {
        if (set.has(static_cast<char32_t>(short_ones[i]))) choices += spelled(static_cast<char32_t>(letters[i]), true);
    }
    add("", choices);
    for (const unsigned high : {0U, 16U}) {
        choices.clear();
        for (unsigned low = 0; low < 16; ++low) {
            const bool is_short = short_ones.find(static_cast<char>(high + low)) != std::string_view::npos;
            if (!is_short && set.has(high + low)) choices += fmt::format("{:x}", low);
        }
        add(high == 0 ? "u000" : "u001", choices);
    }
    return out;
}

}  // namespace

CharSet CharSet::of(char32_t first, char32_t last) {
    CharSet set;
    set.add(first, last);
    return set;
}

void CharSet::add(char32_t first, char32_t last) {
    if (first > last) return;
    if (first <= last_surrogate && last >= first_surrogate) {
        add(first, first_surrogate - 1);
        add(last_surrogate + 1, last);
        return;
    }
    const auto begin = std::ranges::partition_point(ranges, [&](const Range& r) { return r.second + 1 < first; });
    auto end = begin;
    for (; end != ranges.end() && end->first <= last + 1; ++end) {
        first = std::min(first, end->first);
        last = std::max(last, end->second);
    }
    ranges.insert(ranges.erase(begin, end), {first, last});
}

void CharSet::add(const CharSet& other) {
    properties.insert(properties.end(), other.properties.begin(), other.properties.end());
    char32_t gap = 0;
    for (const auto& [first, last] : other.ranges) {
        if (!other.negated) add(first, last);
        if (other.negated && first > gap) add(gap, first - 1);
        gap = last + 1;
    }
    if (other.negated) add(gap, last_character);
}

bool CharSet::has(char32_t character) const {
    const bool listed =
        std::ranges::any_of(ranges, [&](const Range& r) { return r.first <= character && character <= r.second; }) ||
        std::ranges::any_of(properties, [&](const std::string& name) { return property_has(name, character); });
    return listed != negated;
}

std::string CharSet::regex() const {
    if (ranges.empty() && properties.empty()) return negated ? R"([\s\S])" : R"([^\s\S])";
    std::string out;
    if (ranges.size() == 1 && ranges[0].first == ranges[0].second && properties.empty() && !negated) {
        out = spelled(ranges[0].first, false);
    } else {
        out = negated ? "[^" : "[";
        for (std::size_t i = 0; i < ranges.size(); ++i) {
            const char32_t first = ranges[i].first;
            // Rust's negation of a gap that is exactly the surrogates admits the two characters beside it.
            if (ranges[i].second == 0xD7FF && i + 1 < ranges.size() && ranges[i + 1].first == 0xE000) ++i;
            const char32_t last = ranges[i].second;
            out += spelled(first, true);
            if (last > first) out += "-" + spelled(last, true);
        }
        for (const std::string& property : properties) out += property;
        out += ']';
    }
    return ignore_case ? "(?i:" + out + ")" : out;
}

std::string CharSet::json_regex() const {
    const std::string tails = json_escape_tails(*this);
    if (tails.empty()) return regex();
    std::string plain;
    if (properties.empty() && !ignore_case) {
        CharSet outside;
        CharSet inverse = *this;
        inverse.negated = !negated;
        outside.add(inverse);
        for (char32_t character = 0; character < 0x80; ++character) {
            if (json_escapes(character)) outside.add(character, character);
        }
        outside.negated = true;
        plain = outside.regex();
    } else {
        CharSet exact_case = *this;
        exact_case.ignore_case = false;
        plain = fmt::format(R"((?{}:[{}&&[^"\\\x00-\x1F]]))", ignore_case ? "i" : "", exact_case.regex());
    }
    return fmt::format(R"((?:{}|\\(?:{})))", plain, tails);
}

char32_t next_character(std::string_view text, std::size_t& at) {
    const auto lead = static_cast<unsigned char>(text[at++]);
    if (lead < 0x80) return lead;
    const int length = std::countl_one(lead);
    char32_t character = lead & (0x7FU >> length);
    for (int i = 1; i < length && at < text.size(); ++i) {
        character = character << 6 | (static_cast<unsigned char>(text[at++]) & 0x3FU);
    }
    return character;
}

}  // namespace surefoot
