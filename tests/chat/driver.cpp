// Lets tests/e2e/test_formats.py direct an Actor. Each line of input is a JSON object, and gets one line back.
//
//   {"template", "ends", "controls", "user_defined"} starts a service, and says what was found in the template.
//   {"body", "reply"} performs a request.

#include <iostream>
#include <optional>
#include <utility>

#include "actor.h"
#include "base/log.h"

namespace surefoot::testing {
namespace {

Json answer(const Json& order, std::optional<Actor>& actor) {
    if (order.contains("template")) {
        const Markers markers{order["ends"], order["controls"], order["user_defined"]};
        const ChatTemplate chat(order["template"], actor.emplace(order["template"], markers).vocabulary());
        return {{"tool_format", chat.tool_format()},
                {"reasoning_format", chat.reply_format().thought.value_or(format::ThoughtSyntax()).open},
                {"sample_call", chat.sample_call()},
                {"knows_tools", chat.knows_tools()}};
    }
    if (!actor) throw Error(ErrorCode::InvalidInput, "no template has been given");
    const Performance performance = actor->perform(order["body"], order["reply"]);
    return {{"prompt", performance.prompt}, {"written", performance.written}, {"response", performance.response}};
}

}  // namespace
}  // namespace surefoot::testing

int main() {
    using namespace surefoot;
    Json warnings = Json::array();
    set_log_sink([&](LogLevel level, std::string_view message) {
        if (level == LogLevel::Warning) warnings.push_back(message);
    });
    std::optional<testing::Actor> actor;
    for (std::string line; std::getline(std::cin, line);) {
        Json result;
        try {
            result = testing::answer(parse_json(line, "an order"), actor);
        } catch (const Error& error) {
            result = {{"error", error.what()}};
        }
        result["warnings"] = std::exchange(warnings, Json::array());
        std::cout << dump_compact(result) << std::endl;
    }
}
