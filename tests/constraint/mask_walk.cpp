// Walks the mask of each schema on standard input at random, for tests/e2e/test_check.py to judge the results with
// another validator. A line in: {"schema"}. A line out: {"exact", "error"?, "answers": [{"text", "violation"}]}.

#include <iostream>

#include "base/json.h"
#include "constraint/following.h"

int main(int argc, char** argv) {
    using namespace surefoot;
    const int walks = argc > 1 ? std::stoi(argv[1]) : 1;
    std::mt19937 random(1);
    for (std::string line; std::getline(std::cin, line);) {
        Json result = {{"answers", Json::array()}};
        try {
            const Schema schema(parse_json(line, "a case")["schema"]);
            result["exact"] = schema.exact();
            const Matcher start = testing::start_of(schema);
            for (int walk = 0; walk < walks; ++walk) {
                const auto text = testing::random_text(start, random);
                if (!text) continue;
                const auto violation = schema.check(*text);
                result["answers"].push_back({{"text", *text}, {"violation", violation ? violation->message : ""}});
            }
        } catch (const Error& error) {
            result["error"] = error.what();
        }
        std::cout << dump_compact(result) << '\n';
    }
}
