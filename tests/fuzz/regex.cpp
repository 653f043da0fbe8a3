// A regex, as a constraint and as a schema's pattern. The masks agree with the validator, which has an engine of its
// own, on texts that either mask allows and on those texts with a character left out.
#include "base/json.h"
#include "base/utf8.h"
#include "constraint/following.h"
#include "constraint/lark.h"
#include "fuzz/claims.h"

namespace surefoot::fuzz {
namespace {

std::string without_a_character(const std::string& text, std::mt19937& random) {
    const std::size_t at = valid_utf8_prefix(text.substr(0, random() % (text.size() + 1)));
    std::size_t next = std::min(at + 1, text.size());
    while (next < text.size() && continues_character(text[next])) ++next;
    return text.substr(0, at) + text.substr(next);
}

}  // namespace

void regex(std::string_view input) {
    if (valid_utf8_prefix(input) < input.size()) lark_from_regex(input);
    const Schema pattern(Json{{"type", "string"}, {"pattern", input}});
    std::mt19937 random(1);
    require_no_error("a pattern's grammar can be followed", [&] {
        Matcher start = testing::start_of(pattern);
        const std::optional<std::string> found = testing::random_text(start, random);
        if (!found) return;
        require(!pattern.exact() || !pattern.check(*found), "an exact mask leads to matches", *found);
        const std::string other = dump_compact(without_a_character(parse_json(*found, "a match"), random));
        // The mask has a spelling of its own for DEL.
        if (contains(other, "\x7F")) return;
        require(pattern.check(other) || testing::mask_allows(start, other), "the mask allows every match", other);
    });
    const auto whole = testing::random_text(testing::start_of(lark_from_regex(input)), random);
    require(!whole || !pattern.check(dump_compact(*whole)), "a regex constraint leads to matches", whole.value_or(""));
}

}  // namespace surefoot::fuzz
