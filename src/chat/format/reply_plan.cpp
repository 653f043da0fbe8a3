#include "chat/format/reply_plan.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "chat/format/grammar.h"
#include "chat/format/reply_tree.h"
#include "constraint/lark.h"

namespace surefoot::format {
namespace {

// Prose from a model that sees tools and may call none of them. Empty where any text will do.
std::string prose_without_calls(const CallSyntax& calls, LarkWriter& lark) {
    const auto unlike = [&](const std::string& begins, const std::string& holds) {
        const std::string inside =
            holds.empty() ? "" : fmt::format(" & ~(/(?s:.*)/ {} /(?s:.*)/)", lark_literal(holds));
        return lark.terminal(fmt::format(R"(/(?s:.+)/ & ~(/\s*/ {} /(?s:.*)/){})", begins, inside)) + "?";
    };
    const auto opening = std::ranges::find(calls.open.children, Node::Kind::Opening, &Node::kind);
    if (opening != calls.open.children.end()) return unlike(terminal_of(*opening), "");
    const std::string trigger = trigger_of(calls.open, lark.vocabulary());
    if (trigger.empty()) return {};
    // A model that has begun the trigger and may not finish it writes a misspelt call, so it may not begin so either.
    std::size_t first = 1;
    while (first < trigger.size() && continues_character(trigger[first])) ++first;
    return unlike(lark_literal(trigger.substr(0, first)), calls.whole_reply ? "" : trigger);
}

std::string call_opening_of(const CallSyntax& calls, const Vocabulary& vocabulary) {
    if (calls.whole_reply || trigger_of(calls.open, vocabulary).empty()) return {};
    return std::string(trim(resolve(sequence(calls.open), vocabulary).children[0].text));
}

}  // namespace

ReplyPlan::ReplyPlan(const ReplyFormat& format, std::shared_ptr<const Vocabulary> vocabulary, const Tools& tools,
                     const ReplyTerms& terms)
    : vocabulary_(std::move(vocabulary)), required_(tools.required) {
    LarkWriter lark(*vocabulary_);
    LeafRules leaves;
    SchemaOptions style = terms.style;
    style.any_order = true;
    TreeTerms shape{.required = required_,
                    .parallel = tools.parallel,
                    .constrained = terms.rule.has_value(),
                    .thinks = terms.thinks,
                    .wrapped = terms.wrapped};
    for (const Tool& tool : tools.list) {
        if (!tool.callable) continue;
        blaming(tool.path, [&] {
            Schema schema(*tool.parameters, style);
            tools_.push_back({tool.name, std::move(schema), format.calls.codec->compile(*tool.parameters, style, lark),
                              tool.grammar});
            if (!tool.grammar) return;
            const std::string key = tool.parameters->at("required").at(0).get<std::string>();
            tools_.back().arguments.lark = format.calls.codec->text_argument(key, *tool.grammar, lark);
        });
        shape.tools.push_back(tool.name);
        leaves.arguments.push_back(tools_.back().arguments.lark);
        readers_.push_back(tools_.back().arguments.reader.get());
    }
    if (terms.rule && !required_) {
        answer_ = terms.rule->schema;
        leaves.answer = lark.rule(answer_ ? answer_->lark() : fmt::format("%lark {{\n{}\n}}", terms.rule->lark));
        leaves.beside_json = may_call() && format.calls.whole_reply;
        // The mask may take for the answer what the parser reads as a call.
        for (Callable& tool : tools_) tool.arguments.exact &= !leaves.beside_json;
    }
    if (may_call()) {
        call_opening_ = call_opening_of(format.calls, *vocabulary_);
    } else if (tools.limited) {
        leaves.prose = prose_without_calls(format.calls, lark);
    }
    if (terms.wrapped && format.text && !may_call() && format.text->announced_by.empty() &&
        (terms.rule || format.text->close.empty() || closing_token(*format.text, *vocabulary_))) {
        const Node open = resolve(sequence(format.text->open), *vocabulary_);
        wrapping_ = {open.children.back().text, closing_token(*format.text, *vocabulary_)};
    }
    tree_ = reply_tree(format, shape, *vocabulary_);
    lark_ = grammar_of(tree_, leaves, lark);
}

Turn ReplyPlan::parse(const AnswerView& reply, bool finished) const {
    return format::parse(tree_, readers_, MarkedText(reply, *vocabulary_), finished);
}

std::optional<Violation> ReplyPlan::check(const Call& call) const {
    const Callable& tool = tools_.at(call.tool);
    std::optional<Violation> violation = tool.schema.check(call.arguments.json);
    // The mask has followed the grammar, but a bare string is read only up to the first text that could close it.
    if (!violation && tool.grammar &&
        !tool.grammar->matches(parse_json(call.arguments.json, "the arguments").front().get<std::string>()))
        violation = Violation{.message = "the input does not follow its grammar", .end = call.arguments.json.size()};
    if (!violation) return std::nullopt;
    violation->message = fmt::format("in the call of {}, {}", tool.name, violation->message);
    tool.arguments.reader->locate(call.arguments, *violation);
    return violation;
}

std::optional<Violation> ReplyPlan::check(const AnswerView& reply) const {
    const Turn turn = parse(reply, true);
    std::optional<Violation> violation;
    for (auto call = turn.calls.begin(); call != turn.calls.end() && !violation; ++call) violation = check(*call);
    if (turn.calls.empty() && answer_ && (violation = answer_->check(turn.text))) {
        violation->begin += turn.text_begin;
        violation->end += turn.text_begin;
    }
    if (!violation && (turn.malformed || (required_ && turn.calls.empty())))
        violation = Violation{.message = "the reply does not call a known tool", .end = reply.text.size()};
    if (violation) {
        violation->end = std::min(violation->end, reply.text.size());
        violation->begin = std::min(violation->begin, violation->end);
    }
    return violation;
}

std::size_t ReplyPlan::settled(const AnswerView& reply) const {
    const bool loose_answer = answer_ && !answer_->exact();
    const auto exact = [](const Callable& tool) { return tool.arguments.exact; };
    if (!loose_answer && std::ranges::all_of(tools_, exact)) return reply.text.size();
    const Turn turn = parse(reply, false);
    if (turn.calls.empty() && loose_answer) return 0;
    const auto loose = std::ranges::find_if(turn.calls, [&](const Call& call) { return !exact(tools_[call.tool]); });
    return loose != turn.calls.end() ? loose->arguments.begin : reply.text.size();
}

}  // namespace surefoot::format
