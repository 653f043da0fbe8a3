// Numbers keep every digit, from the schema to the mask and the validator.
#include <gmock/gmock.h>

#include <fmt/core.h>

#include "base/decimal.h"
#include "base/json.h"
#include "base/yaml.h"
#include "constraint/following.h"
#include "support/expect_error.h"

namespace surefoot::testing {
namespace {

Schema exact_schema(std::string_view text) { return Schema(parse_json(text, "the schema")); }

void expect_numbers(std::string_view source, const std::vector<std::string>& valid,
                    const std::vector<std::string>& invalid) {
    SCOPED_TRACE(source);
    const Schema schema = exact_schema(source);
    Matcher matcher = start_of(schema);
    for (const std::string& text : valid) {
        EXPECT_TRUE(mask_allows(matcher, text)) << text;
        EXPECT_FALSE(schema.check(text)) << text;
    }
    for (const std::string& text : invalid) {
        EXPECT_FALSE(schema.exact() && mask_allows(matcher, text)) << text;
        EXPECT_TRUE(schema.check(text)) << text;
    }
}

TEST(ExactNumbers, SurviveReadingAndWriting) {
    const std::string text =
        "[100000000000000000001,100000000000000000000,-9223372036854775809,0.10000000000000001,1e-400,1e+23,0.5,7.0]";
    EXPECT_EQ(dump_compact(parse_json(text, "it")), text);
    EXPECT_EQ(dump_compact(parse_yaml(text, "it")).substr(0, 80), text.substr(0, 80));
    EXPECT_EQ(nearest_double(parse_json("0.69999999999999996", "it")), 0.7);
}

TEST(ExactNumbers, TheNextAboveCarriesAndCrossesZero) {
    for (const auto& [from, next] : {std::pair("99", "100"),
                                     {"-100", "-99"},
                                     {"-1", "0"},
                                     {"-0.01", "0"},
                                     {"0", "1"},
                                     {"-2.5", "-2"},
                                     {"1e-9", "1"},
                                     {"1e21", "1000000000000000000001"}}) {
        EXPECT_EQ(Decimal::parse(from).next_above(0).plain(), next);
    }
    EXPECT_EQ(Decimal::parse("0.0999").next_above(2).plain(), "0.1");
}

TEST(ExactNumbers, InConstantsAndLists) {
    expect_numbers(R"({"const": 100000000000000000001})", {"100000000000000000001"},
                   {"1e+20", "100000000000000000000", "100000000000000000002"});
    expect_numbers(R"({"enum": [0.1000000000000000000001, 1e23, [18446744073709551617]]})",
                   {"0.1000000000000000000001", "1e+23", "[18446744073709551617]"},
                   {"0.1", "9.999999999999999e+22", "[18446744073709551616]"});
    expect_numbers(R"({"type": "integer", "not": {"const": 100000000000000000001}})", {"100000000000000000000"},
                   {"100000000000000000001"});
    expect_numbers(R"({"type": "integer", "const": 1e20})", {"100000000000000000000"}, {"100000000000000000001"});
    expect_numbers(R"({"uniqueItems": true})", {"[100000000000000000001, 100000000000000000002]"},
                   {"[100000000000000000000, 1e20]"});
}

TEST(ExactNumbers, InBounds) {
    expect_numbers(
        R"({"type": "integer", "exclusiveMinimum": 100000000000000000000, "maximum": 100000000000000000002})",
        {"100000000000000000001", "100000000000000000002"}, {"100000000000000000000", "100000000000000000003"});
    expect_numbers(
        R"({"type": "integer", "minimum": -170141183460469231731687303715884105728, "exclusiveMaximum": -1e19})",
        {"-170141183460469231731687303715884105728", "-10000000000000000001"},
        {"-170141183460469231731687303715884105729", "-10000000000000000000"});
    expect_numbers(R"({"type": "number", "minimum": 0.10000000000000001, "maximum": 1})",
                   {"0.10000000000000001", "1.0"}, {"0.1", "1.00000000000000000001"});
    expect_numbers(R"({"type": "number", "exclusiveMinimum": 1, "exclusiveMaximum": 1.000000000000000000000000000001})",
                   {"1.0000000000000000000000000000005"}, {"1", "1.000000000000000000000000000001"});
    expect_numbers(R"({"type": "integer"})", {"123456789012345678901234567890"}, {"1.00000000000000000001"});
    EXPECT_ERROR(
        exact_schema(R"({"type": "integer", "minimum": 100000000000000000002, "maximum": 100000000000000000001})"),
        InvalidConstraint, "nothing can satisfy");
}

TEST(ExactNumbers, InMultiples) {
    expect_numbers(R"({"type": "integer", "multipleOf": 3})", {"100000000000000000002"}, {"100000000000000000001"});
    expect_numbers(R"({"type": "integer", "multipleOf": 100000000000000000001})", {"200000000000000000002"},
                   {"200000000000000000000"});
    expect_numbers(R"({"type": "number", "multipleOf": 0.1})", {"0.3", "12345678901234567890.1"},
                   {"0.30000000000000000001"});
}

TEST(ExactNumbers, AListedNumberIsWrittenAsTheSchemaHasIt) {
    Matcher matcher = start_of(exact_schema(R"({"enum": [7, 8.0]})"));
    for (const char* text : {"7", "8.0"}) EXPECT_TRUE(mask_allows(matcher, text)) << text;
    for (const char* text : {"7.0", "8"}) EXPECT_FALSE(mask_allows(matcher, text)) << text;
}

TEST(ExactNumbers, OneWithTooManyDigitsIsRefusedByName) {
    EXPECT_ERROR(exact_schema(fmt::format(R"({{"minimum": 0.{}}})", std::string(401, '7'))), TooLarge, "number 0.777");
    EXPECT_ERROR(exact_schema(R"({"minimum": 1e-99999999999})"), TooLarge, "number 1e-999");
}

}  // namespace
}  // namespace surefoot::testing
