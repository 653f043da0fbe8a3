// A reply, read in every kind of format. More of a reply may only add to what was read from less of it.

#include <filesystem>
#include <memory>
#include <vector>

#include "base/json.h"
#include "base/text_file.h"
#include "chat/chat_template.h"
#include "chat/format/reply_plan.h"
#include "chat/markup.h"
#include "fuzz/fuzz.h"
#include "support/toy_vocabulary.h"

namespace surefoot::testing {
namespace {

const std::shared_ptr<const Vocabulary>& vocabulary() {
    static const auto some_markers = toy_vocabulary(
        {}, {"<tool_call>", "</tool_call>", "[TOOL_CALLS]", "[ARGS]", "</arg_value>", "<|q|>", "｜ML｜"});
    return some_markers;
}

std::vector<std::unique_ptr<format::ReplyPlan>> all_plans() {
    const auto parameters = std::make_shared<const Json>(Json::parse(R"({"type": "object", "required": ["a"],
        "properties": {"a": {"type": "string"}, "b": {"type": "array", "uniqueItems": true}, "c": {}}})"));
    Tools tools;
    for (const char* name : {"f", "f2"}) tools.list.push_back({name, "", parameters, parameters});
    std::vector<std::unique_ptr<format::ReplyPlan>> plans;
    for (const auto& file : std::filesystem::directory_iterator(SUREFOOT_TEST_TEMPLATES)) {
        const ChatTemplate chat(read_text_file(file.path()), vocabulary());
        format::ReplyTerms terms{.wrapped = chat.reply_format().text.has_value()};
        plans.push_back(std::make_unique<format::ReplyPlan>(chat.reply_format(), vocabulary(), tools, terms));
        terms.rule = {"", Schema(*parameters)};
        plans.push_back(std::make_unique<format::ReplyPlan>(chat.reply_format(), vocabulary(), tools, terms));
    }
    return plans;
}

}  // namespace

void fuzz(std::string_view input) {
    static const auto plans = all_plans();
    if (input.empty()) return;
    const Tokens tokens = encode_markup(input.substr(1), *vocabulary());
    const std::string text = vocabulary()->decode(tokens);
    const AnswerView reply{text, tokens};
    const AnswerView start{reply.text.substr(0, static_cast<unsigned char>(input[0])), tokens};
    for (const auto& plan : plans) {
        const format::Turn early = plan->parse(start, false);
        const format::Turn late = plan->parse(reply, true);
        require(late.text.starts_with(early.text), "the text only grows");
        require(late.calls.size() >= early.calls.size(), "no call is taken back");
        for (std::size_t i = 0; i < early.calls.size(); ++i) {
            require(late.calls[i].tool == early.calls[i].tool, "a call keeps its tool");
            require(late.calls[i].arguments.json.starts_with(early.calls[i].arguments.json), "arguments only grow");
        }
        require(plan->settled(reply) <= text.size(), "what is settled lies in the reply");
        const auto violation = plan->check(reply);
        require(!violation || (violation->begin <= violation->end && violation->end <= text.size()),
                "a violation lies in the reply");
    }
}

}  // namespace surefoot::testing
