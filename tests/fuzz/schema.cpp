// A JSON Schema. Its grammar compiles and has no dead end, and an exact mask leads to valid answers only.
#include "base/json.h"
#include "constraint/following.h"
#include "fuzz/claims.h"

namespace surefoot::fuzz {

void schema(std::string_view input) {
    const Schema compiled(parse_json(input, "the input"),
                          {.extra_keys = input.size() % 2 == 0, .any_order = input.size() % 3 == 0});
    compiled.enforcement();
    for (const Detail detail : {Detail::Full, Detail::Types, Detail::Names}) compiled.description(detail);
    compiled.check(input);
    require_no_error("a schema's grammar can be followed", [&] {
        std::mt19937 random(1);
        const Matcher start = testing::start_of(compiled);
        for (int walk = 0; walk < 3; ++walk) {
            const auto text = testing::random_text(start, random);
            const auto violation = text ? compiled.check(*text) : std::nullopt;
            if (!violation) continue;
            require(violation->begin <= violation->end && violation->end <= text->size(),
                    "a violation lies in the text", *text);
            require(!compiled.exact() || is_beyond_masks(*violation), "an exact mask leads to valid answers",
                    *text + ": " + violation->message);
        }
    });
}

}  // namespace surefoot::fuzz
