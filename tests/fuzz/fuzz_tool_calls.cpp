// A reply, read in every tool-call format. More of a reply may only add to what was read from less of it.

#include <vector>

#include "base/json.h"
#include "chat/call_format.h"
#include "fuzz/fuzz.h"

namespace surefoot::testing {
namespace {

std::vector<CallFormat> all_formats() {
    const auto parameters = std::make_shared<const Json>(Json::parse(R"({"type": "object", "required": ["a"],
        "properties": {"a": {"type": "string"}, "b": {"type": "array", "uniqueItems": true}}})"));
    Tools tools;
    for (const char* name : {"f", "f2"}) tools.list.push_back({name, "", parameters, parameters});
    std::vector<CallFormat> formats;
    for (const std::optional<Schema>& answer : {std::optional<Schema>(), std::optional(Schema(*parameters))}) {
        formats.emplace_back(generic_syntax(), tools, answer);
        for (const CallSyntax& syntax : native_syntaxes()) formats.emplace_back(syntax, tools, answer);
    }
    return formats;
}

}  // namespace

void fuzz(std::string_view input) {
    static const std::vector<CallFormat> formats = all_formats();
    if (input.empty()) return;
    const std::string_view reply = input.substr(1);
    const std::string_view start = reply.substr(0, static_cast<unsigned char>(input[0]));
    for (const CallFormat& format : formats) {
        const CallFormat::Turn early = format.parse(start, false);
        const CallFormat::Turn late = format.parse(reply, true);
        require(late.content.starts_with(early.content), "content only grows");
        require(late.calls.size() >= early.calls.size(), "no call is taken back");
        for (std::size_t i = 0; i < early.calls.size(); ++i) {
            require(late.calls[i].tool == early.calls[i].tool, "a call keeps its tool");
            require(late.calls[i].arguments.json.starts_with(early.calls[i].arguments.json), "arguments only grow");
        }
        require(format.settled(reply) <= reply.size(), "what is settled lies in the reply");
        const auto violation = format.check(reply);
        require(!violation || (violation->begin <= violation->end && violation->end <= reply.size()),
                "a violation lies in the reply");
    }
}

}  // namespace surefoot::testing
