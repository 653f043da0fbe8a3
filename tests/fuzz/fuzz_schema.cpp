// A JSON Schema. Its grammar must compile and have no dead end, and an exact mask must lead to valid answers only.

#include "base/json.h"
#include "constraint/following.h"
#include "fuzz/fuzz.h"

void surefoot::testing::fuzz(std::string_view input) {
    const Schema schema(parse_json(input, "the input"));
    schema.enforcement();
    schema.check(input);
    try {
        std::mt19937 random(1);
        const auto text = random_text(start_of(schema), random);
        const auto violation = text ? schema.check(*text) : std::nullopt;
        if (!violation) return;
        require(violation->begin <= violation->end && violation->end <= text->size(), "a violation lies in the text");
        const bool exempt = !schema.exact() || violation->keyword == "duplicate key";
        require(exempt || violation->message.find("recursion") != std::string::npos, *text + violation->message);
    } catch (const Error& error) {
        require(error.code() == ErrorCode::TooLarge, error.what());
    }
}
