// Random schemas against the validator: the mask is never tighter, and an exact one is never looser.

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>

#include <fmt/core.h>

#include "base/json.h"
#include "constraint/following.h"

namespace surefoot::testing {
namespace {

using Texts = std::vector<std::string>;

// Each test runs this many times as long.
int effort() {
    const char* value = std::getenv("SUREFOOT_TEST_EFFORT");
    return value != nullptr ? std::stoi(value) : 1;
}

class Generator {
public:
    template <class Choices>
    auto pick(const Choices& choices) {
        return *std::next(std::begin(choices), static_cast<std::ptrdiff_t>(random() % std::size(choices)));
    }

    // In a template, S stands for a subschema, V for a value, K for a key and N for a small count.
    std::string schema(int depth) {
        static const Texts leaves{R"("type": "object")",
                                  R"("type": "array")",
                                  R"("type": "integer")",
                                  R"("type": ["string", "null"])",
                                  R"("type": "number")",
                                  R"("const": V)",
                                  R"("enum": [V, V, V])",
                                  R"("minimum": N)",
                                  R"("exclusiveMaximum": N)",
                                  R"("multipleOf": 2)",
                                  R"("minLength": N)",
                                  R"("maxLength": N)",
                                  R"("pattern": "^a")",
                                  R"("pattern": "b$")",
                                  R"("required": [K])",
                                  R"("required": [K, K])",
                                  R"("minProperties": N)",
                                  R"("maxProperties": N)",
                                  R"("minItems": N)",
                                  R"("maxItems": N)",
                                  R"("uniqueItems": true)",
                                  R"("additionalProperties": false)",
                                  R"("dependentRequired": {K: [K]})"};
        static const Texts branches{R"("allOf": [S, S])",
                                    R"("anyOf": [S, S])",
                                    R"("oneOf": [S, S])",
                                    R"("oneOf": [S, S, S])",
                                    R"("not": S)",
                                    R"("if": S, "then": S)",
                                    R"("if": S, "then": S, "else": S)",
                                    R"("properties": {K: S})",
                                    R"("properties": {"a": S, "b": S})",
                                    R"("patternProperties": {"^a": S, "b$": S})",
                                    R"("additionalProperties": S)",
                                    R"("propertyNames": S)",
                                    R"("dependentSchemas": {K: S})",
                                    R"("unevaluatedProperties": S)",
                                    R"("items": S)",
                                    R"("prefixItems": [S, S])",
                                    R"("contains": S)",
                                    R"("contains": S, "minContains": N)",
                                    R"("contains": S, "maxContains": N)",
                                    R"("unevaluatedItems": S)",
                                    R"("items": {"$ref": "#"})",
                                    R"("properties": {K: {"$ref": "#", "not": S}})"};
        if (random() % 12 == 0) return pick(Texts{"true", "false"});
        Json result = Json::object();
        for (std::size_t n = 1 + random() % (depth > 0 ? 3 : 2); n > 0; --n) {
            result.update(
                Json::parse("{" + filled(pick(depth > 0 && random() % 3 != 0 ? branches : leaves), depth) + "}"));
        }
        return result.dump();
    }

    // One value, with its keys in every order.
    Texts spellings() {
        const std::size_t kind = random() % 4;
        if (kind == 0) return {value()};
        Texts parts;
        for (const char* key : {R"("a": )", R"("ab": )", R"("b": )"}) {
            if (random() % 2 == 0) parts.push_back((kind == 1 ? "" : key) + value());
        }
        Texts all;
        do {
            std::string text;
            for (const std::string& part : parts) text += (text.empty() ? "" : ", ") + part;
            all.push_back(kind == 1 ? "[" + text + "]" : "{" + text + "}");
        } while (kind != 1 && std::ranges::next_permutation(parts).found);
        return all;
    }

    std::mt19937 random{11};

private:
    std::string value() {
        return pick(Texts{"null", "true", "0", "1", "2", "1.5", R"("")", R"("a")", R"("ab")", R"("b")", "[]", "[1]",
                          "{}", R"({"a": 1})"});
    }

    std::string filled(const std::string& pattern, int depth) {
        std::string out;
        bool in_string = false;
        for (const char c : pattern) {
            in_string = in_string != (c == '"');
            switch (in_string ? ' ' : c) {
                case 'S': out += schema(depth - 1); break;
                case 'V': out += value(); break;
                case 'K': out += pick(Texts{R"("a")", R"("b")", R"("ab")"}); break;
                case 'N': out += std::to_string(random() % 3); break;
                default: out += c;
            }
        }
        return out;
    }
};

TEST(RandomSchemas, TheMaskIsNeverTighterAndAnExactOneNeverLooser) {
    Generator generator;
    int exact = 0;
    const int rounds = 120 * effort();
    for (int round = 0; round < rounds; ++round) {
        const std::string source = generator.schema(1 + round % 3);
        SCOPED_TRACE(source);
        const Schema schema = Schema::even_if_unsatisfiable(parse_json(source, "it"));
        exact += schema.exact() ? 1 : 0;
        std::optional<Matcher> matcher;
        if (schema.contradiction().empty()) matcher = start_of(schema);
        for (int instance = 0; instance < 20; ++instance) {
            const Texts texts = generator.spellings();
            const bool allowed =
                matcher && std::ranges::any_of(texts, [&](const auto& text) { return mask_allows(*matcher, text); });
            const bool valid = !schema.check(texts[0]);
            if (valid || schema.exact()) {
                ASSERT_EQ(allowed, valid) << texts[0];
            }
        }
        const auto text = matcher ? random_text(*matcher, generator.random) : std::nullopt;
        const auto violation = text && schema.exact() ? schema.check(*text) : std::nullopt;
        ASSERT_TRUE(!violation || violation->keyword == "duplicate key") << *text << ": " << violation->message;
    }
    EXPECT_GT(exact, rounds / 2);
}

TEST(RandomSchemas, NumberBoundsAreExact) {
    Generator generator;
    const auto number = [&] {
        const double digits = generator.pick(std::array{0, 1, 5, 9, 10, 19, 99, 100, 101, 255, 1234});
        const int exponent = generator.pick(std::array{0, 0, 0, 0, -1, -1, -2, -3, -7, 2, 25, 50, -40});
        const double value =
            std::stod(fmt::format("{}{}e{}", generator.pick(Texts{"", "", "-"}), digits, exponent)) + 0.0;
        return exponent == 0 || exponent == 2 ? Json(static_cast<int>(value)) : Json(value);
    };
    for (int round = 0; round < 80 * effort(); ++round) {
        const bool whole = round % 3 == 0;
        const Json low = number();
        const Json high = number();
        Json source = {{"type", whole ? "integer" : "number"}};
        source[generator.pick(Texts{"minimum", "exclusiveMinimum", "default"})] = std::min(low, high);
        source[generator.pick(Texts{"maximum", "exclusiveMaximum", "default"})] = std::max(low, high);
        SCOPED_TRACE(source.dump());
        const Schema schema = Schema::even_if_unsatisfiable(source);
        if (!schema.contradiction().empty()) continue;
        Matcher matcher = start_of(schema);
        for (int instance = 0; instance < 30; ++instance) {
            const Json value = instance < 2 ? std::array{low, high}[instance] : number();
            if (whole && value.is_number_float()) continue;
            ASSERT_EQ(mask_allows(matcher, value.dump()), !schema.check(value.dump())) << value;
            const std::string text = random_text(matcher, generator.random).value();
            ASSERT_FALSE(schema.check(text)) << text;
        }
    }
}

}  // namespace
}  // namespace surefoot::testing
