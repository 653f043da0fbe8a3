// Cutting a long text into parts, and joining their records.
#include "extract/merge.h"

#include <random>

#include <gmock/gmock.h>

#include "base/json.h"
#include "base/text.h"
#include "base/utf8.h"
#include "extract/parts.h"
#include "support/expect_error.h"

namespace surefoot::extract {
namespace {

// The two parts overlap from 80 to 100.
Record merged(Record first, Record second, const char* schema = "{}") {
    return merge({{std::move(first), {0, 100}}, {std::move(second), {80, 200}}}, Schema(parse_json(schema, "it")));
}

FieldDetail at(const char* pointer, std::size_t begin, std::size_t end, double confidence = 0.9) {
    return {pointer, confidence, Span{begin, end}};
}

TEST(Parts, CoverAnyTextWithOverlapsAndWithinTheBudget) {
    std::mt19937 random(3);
    const std::vector<std::string> pieces{"word", " ", "\n", "\n\n", ". ", "é", "漢字", "😀", std::string(90, 'x')};
    for (int round = 0; round < 100; ++round) {
        std::string text;
        const std::size_t kinds = 1 + random() % pieces.size();
        for (std::size_t i = 1 + random() % 40; i > 0; --i) text += pieces[pieces.size() - 1 - random() % kinds];
        const std::size_t budget = 1 + random() % 100;
        for (std::string_view rest = text; !rest.empty();) {
            const PartBounds bounds = first_part(rest, budget, characters_in);
            const std::string_view part = rest.substr(0, bounds.end);
            ASSERT_TRUE(0 < bounds.next && bounds.next <= bounds.end && bounds.end <= rest.size());
            ASSERT_EQ(valid_utf8_prefix(part), part.size());
            ASSERT_FALSE(bounds.next < rest.size() && continues_character(rest[bounds.next]));
            ASSERT_LE(characters_in(part), budget);
            ASSERT_EQ(bounds.end == rest.size(), characters_in(rest) <= budget);
            ASSERT_TRUE(bounds.end == rest.size() || bounds.end - bounds.next >= bounds.end / 6 || budget < 3);
            rest.remove_prefix(bounds.next);
        }
    }
}

TEST(Parts, EndWhereLinesEnd) {
    std::string text;
    while (text.size() < 1000) text += "one. two, three\n";
    const PartBounds bounds = first_part(text, 300, characters_in);
    EXPECT_EQ(bounds.end % 16, 0);
    EXPECT_EQ(bounds.next % 16, 0);
    EXPECT_GT(bounds.end, 220);
}

TEST(Merge, AValueBeatsNullAndTheSurerValueWins) {
    const Record record = merged({R"({"a": "x", "b": null, "c": "low", "d": null, "e": false, "f": ""})",
                                  {at("/a", 1, 2, 0.2), {"/b", 1}, at("/c", 5, 8, 0.4), {"/d", 0.9}, {"/e", 1}}},
                                 {R"({"a": null, "b": 2, "c": "high", "d": null, "e": true, "f": "y", "g": 1})",
                                  {{"/a", 1}, at("/b", 150, 151), at("/c", 160, 164, 0.7), {"/d", 0.6}, {"/e", 0.6}}});
    EXPECT_EQ(
        json_line({"s", record}),
        R"({"source": "s", "record": {"a": "x", "b": 2, "c": "high", "d": null, "e": true, "f": "y", "g": 1}, )"
        R"("fields": {"/a": {"confidence": 0.2, "span": [1, 2]}, "/b": {"confidence": 0.9, "span": [150, 151]}, )"
        R"("/c": {"confidence": 0.7, "span": [160, 164]}, "/d": {"confidence": 0.6}, "/e": {"confidence": 0.6}}})");
}

TEST(Merge, AGuessGivesWayToAValueInTheTextAndAPieceToTheWhole) {
    EXPECT_EQ(merged({R"("guess")", {{"", 0.8}}}, {R"("seen")", {at("", 120, 124, 0.6)}}).json, R"("seen")");
    EXPECT_EQ(merged({R"("New")", {at("", 97, 100)}}, {R"("New York")", {at("", 97, 105, 0.5)}}).json, R"("New York")");
}

TEST(Merge, ListsLoseTheOverlapsDuplicatesButKeepRealRepeats) {
    const Record record =
        merged({R"(["tea", "tea", "jam"])", {at("/0", 0, 3), at("/1", 82, 85), at("/2", 90, 93)}},
               {R"(["tea", "jam", "tea"])", {at("/0", 82, 85), at("/1", 90, 93), at("/2", 150, 153)}});
    EXPECT_EQ(record.json, R"(["tea", "tea", "jam", "tea"])");
    ASSERT_EQ(record.fields.size(), 4);
    EXPECT_EQ(record.fields[0].span->begin, 0);
    EXPECT_EQ(record.fields[3].pointer, "/3");
    EXPECT_EQ(record.fields[3].span->begin, 150);
    EXPECT_EQ(merged({R"(["red", "blue"])"}, {R"(["blue", "green"])"}).json, R"(["red", "blue", "green"])");
}

TEST(Merge, AnItemThatAnEdgeCutIsCompletedButItsNeighbourStaysApart) {
    EXPECT_EQ(merged({R"([{"n": "tea", "q": 1, "p": 2}, {"n": "jam", "q": 1, "p": 9}])",
                      {at("/0/n", 10, 13), at("/0/q", 85, 86), at("/1/n", 95, 98), at("/1/q", 85, 86), {"/1/p", 0.3}}},
                     {R"([{"n": "egg", "q": 1, "p": 2}, {"n": "jam", "q": 1, "p": 4}])",
                      {at("/0/n", 88, 91), at("/0/q", 85, 86), at("/1/n", 95, 98), at("/1/p", 104, 105)}})
                  .json,
              R"([{"n": "tea", "q": 1, "p": 2}, {"n": "jam", "q": 1, "p": 4}, {"n": "egg", "q": 1, "p": 2}])");
}

TEST(Merge, TheResultSatisfiesTheSchemaOrIsAnError) {
    const Record first{R"(["a", "b"])", {at("/0", 0, 1), at("/1", 5, 6)}};
    const Record second{R"(["a", "c"])", {at("/0", 150, 151), at("/1", 160, 161)}};
    const Record unique = merged(first, second, R"({"uniqueItems": true})");
    EXPECT_EQ(unique.json, R"(["a", "b", "c"])");
    EXPECT_EQ(unique.fields.size(), 3);
    EXPECT_ERROR(merged(first, second, R"({"maxItems": 2})"), InvalidAnswer, "read in 2 parts");
    EXPECT_EQ(merged({R"({"card": "x"})", {at("/card", 0, 1, 0.4)}}, {R"({"cash": 5})", {at("/cash", 150, 151)}},
                     R"({"oneOf": [{"required": ["card"]}, {"required": ["cash"]}]})")
                  .json,
              R"({"cash": 5})");
}

}  // namespace
}  // namespace surefoot::extract
