#include "chat/call_format.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "base/text.h"
#include "constraint/lark.h"

namespace surefoot {
namespace {

// Without a trigger, prose may not begin like a call, in any of the spellings that these models use.
constexpr std::string_view prose_unlike_a_call =
    R"(PROSE: /(?s:.+)/ & ~/\s*\{\s*"(name"|type"\s*:\s*"function")(?s:.*)/
)";

// Fixed text as a Lark expression. A marker that is a control token is matched as that token. With `in_pieces`, the
// text is cut where JSON's lexemes end, so that the lexer can follow it and a JSON answer side by side.
std::string lark_of(std::string_view text, const Vocabulary& vocabulary, bool in_pieces = false) {
    std::string expression;
    std::string plain;
    const auto flush = [&] {
        if (!plain.empty()) expression += " " + lark_literal(std::exchange(plain, {}));
    };
    for (bool quoted = false; !text.empty();) {
        if (const std::optional<Token> control = vocabulary.control_at(text)) {
            flush();
            expression += fmt::format(" <[{}]>", *control);
            text.remove_prefix(vocabulary.piece(*control).size());
            continue;
        }
        plain += text[0];
        quoted ^= text[0] == '"';
        if (in_pieces && !quoted && contains("{\" ", text.substr(0, 1))) flush();
        text.remove_prefix(1);
    }
    flush();
    return expression;
}

Arguments read_json_arguments(std::string_view reply, std::size_t begin) {
    Arguments arguments{.begin = begin, .end = begin};
    std::size_t depth = 0;
    bool quoted = false;
    for (bool escaped = false; arguments.end < reply.size() && !arguments.complete; ++arguments.end) {
        const char byte = reply[arguments.end];
        if (quoted) {
            quoted = escaped || byte != '"';
            escaped = !escaped && byte == '\\';
        } else if (byte == '"') {
            quoted = true;
        } else if (byte == '{') {
            ++depth;
        } else if (byte == '}') {
            arguments.complete = depth-- <= 1;
        }
    }
    arguments.json = reply.substr(begin, arguments.end - begin);
    return arguments;
}

}  // namespace

std::string lark_without_calls(const CallSyntax& syntax) {
    if (syntax.trigger.empty()) return fmt::format("start: PROSE?\n{}", prose_unlike_a_call);
    // A model that has begun the trigger and may not finish it writes a misspelt call, so it may not begin so either.
    return fmt::format("start: PROSE?\nPROSE: /(?s:.+)/ & ~(ANY {} ANY) & ~(/\\s*/ {} ANY)\nANY: /(?s:.*)/\n",
                       lark_literal(syntax.trigger), lark_literal(syntax.trigger.substr(0, 1)));
}

CallFormat::CallFormat(const CallSyntax& syntax, const Tools& tools, std::optional<Schema> answer,
                       SchemaOptions arguments)
    : syntax_(syntax),
      required_(tools.required),
      parallel_(tools.parallel && !syntax.next.empty()),
      answer_(tools.required ? std::nullopt : std::move(answer)) {
    arguments.any_order = true;
    for (const Tool& tool : tools.list) {
        if (!tool.callable) continue;
        blaming(tool.path, [&] {
            tools_.push_back({tool.name, Schema(*tool.parameters, arguments), std::nullopt});
            if (syntax.xml) tools_.back().xml.emplace(*tool.parameters);
        });
    }
}

std::string CallFormat::start_rules(const Vocabulary& vocabulary) const {
    const std::string trigger = lark_of(syntax_.trigger, vocabulary);
    if (answer_) return fmt::format("start:{} calls | answer\nanswer: {}\n", trigger, answer_->lark());
    if (required_) return fmt::format("start:{} calls\n", trigger);
    if (syntax_.trigger.empty()) return fmt::format("start: calls | PROSE?\n{}", prose_unlike_a_call);
    // The parser cannot tell a control token from its spelling, so both start a call.
    const bool is_control = vocabulary.control_at(syntax_.trigger).has_value();
    return fmt::format("start: PROSE? | lead calls{}\nlead[lazy]: /(?s:.*)/ {}\nPROSE: /(?s:.+)/\n",
                       is_control ? fmt::format(" | PROSE?{} calls", trigger) : "", lark_literal(syntax_.trigger));
}

std::string CallFormat::lark(const Vocabulary& vocabulary) const {
    // Without a trigger, the start of a call and the start of a JSON answer look alike.
    const bool beside_json = answer_ && syntax_.trigger.empty();
    const std::string_view inside = beside_json ? syntax_.before_name : "";
    std::string grammar = start_rules(vocabulary);
    grammar += fmt::format("calls:{} call", beside_json ? "" : lark_of(syntax_.before_name, vocabulary));
    if (parallel_) grammar += fmt::format(" ({} call)*", lark_of(syntax_.next, vocabulary));
    grammar += fmt::format("{}\ncall: (tool_0", lark_of(syntax_.close, vocabulary));
    for (std::size_t i = 1; i < tools_.size(); ++i) grammar += fmt::format(" | tool_{}", i);
    grammar += fmt::format("){}\n", lark_of(syntax_.after_arguments, vocabulary));
    for (std::size_t i = 0; i < tools_.size(); ++i) {
        const Callable& tool = tools_[i];
        const std::string head = fmt::format("{}{}{}", inside, tool.name, syntax_.before_arguments);
        grammar += fmt::format("tool_{}:{} {}\n", i, lark_of(head, vocabulary, beside_json),
                               tool.xml ? tool.xml->lark() : tool.schema.lark());
    }
    return syntax_.xml ? grammar + XmlArguments::shared_rules() : grammar;
}

// Where the first call's name starts, or would. Sets the content either way.
std::optional<std::size_t> CallFormat::find_calls(std::string_view reply, bool finished,
                                                  std::string_view& content) const {
    const std::size_t lead = syntax_.trigger.size() + syntax_.before_name.size();
    if (required_) return lead;
    if (allows_prose() && !syntax_.trigger.empty()) {
        const std::size_t trigger = reply.find(syntax_.trigger);
        if (trigger == std::string_view::npos) {
            content = finished ? reply : trim_right(before_partial(reply, syntax_.trigger));
            return std::nullopt;
        }
        content = trim_right(reply.substr(0, trigger));
        return trigger + lead;
    }
    bool may_become_call = false;
    for (const Callable& tool : tools_) {
        const std::string head =
            fmt::format("{}{}{}{}", syntax_.trigger, syntax_.before_name, tool.name, syntax_.before_arguments);
        if (reply.starts_with(head)) return lead;
        may_become_call |= head.starts_with(reply);
    }
    if (finished || !may_become_call) content = reply;
    return std::nullopt;
}

std::optional<CallFormat::Call> CallFormat::read_call(std::string_view reply, std::size_t at) const {
    const std::size_t name_end = reply.find(syntax_.before_arguments, at);
    if (name_end == std::string_view::npos) return std::nullopt;
    const auto tool = std::ranges::find(tools_, reply.substr(at, name_end - at), &Callable::name);
    if (tool == tools_.end()) return std::nullopt;
    const std::size_t begin = name_end + syntax_.before_arguments.size();
    return Call{static_cast<std::size_t>(tool - tools_.begin()),
                tool->xml ? tool->xml->read(reply, begin) : read_json_arguments(reply, begin)};
}

CallFormat::Turn CallFormat::parse(std::string_view reply, bool finished) const {
    Turn turn;
    for (std::optional<std::size_t> at = find_calls(reply, finished, turn.content); at;) {
        std::optional<Call> call = read_call(reply, *at);
        if (!call) break;
        at = call->arguments.end + syntax_.after_arguments.size() + syntax_.next.size();
        if (!call->arguments.complete || !parallel_) at.reset();
        turn.calls.push_back(std::move(*call));
    }
    return turn;
}

std::optional<Violation> CallFormat::check(const Call& call) const {
    const Arguments& arguments = call.arguments;
    std::optional<Violation> violation = tools_.at(call.tool).schema.check(arguments.json);
    if (!violation) return std::nullopt;
    violation->message = fmt::format("in the call of {}, {}", name_of(call), violation->message);
    if (!syntax_.xml) {
        violation->begin += arguments.begin;
        violation->end += arguments.begin;
        return violation;
    }
    violation->begin = arguments.begin;
    violation->end = arguments.end + 1;
    for (const Arguments::Place& place : arguments.places) {
        if (!(violation->pointer + "/").starts_with("/" + place.key + "/")) continue;
        violation->begin = place.begin;
        violation->end = place.end;
    }
    return violation;
}

std::optional<Violation> CallFormat::check(std::string_view reply) const {
    const Turn turn = parse(reply, true);
    if (turn.calls.empty() && answer_) return answer_->check(reply);
    if (turn.calls.empty() && (required_ || turn.content.size() < trim_right(reply).size())) {
        return Violation{.message = "the reply does not call a known tool", .end = reply.size()};
    }
    for (const Call& call : turn.calls) {
        if (std::optional<Violation> violation = check(call)) {
            violation->end = std::min(violation->end, reply.size());
            violation->begin = std::min(violation->begin, violation->end);
            return violation;
        }
    }
    return std::nullopt;
}

std::size_t CallFormat::settled(std::string_view reply) const {
    const bool loose_answer = answer_ && !answer_->exact();
    if (!loose_answer && std::ranges::all_of(tools_, &Callable::exact)) return reply.size();
    const Turn turn = parse(reply, false);
    if (turn.calls.empty() && loose_answer) return 0;
    const auto loose =
        std::ranges::find_if(turn.calls, [this](const Call& call) { return !tools_[call.tool].exact(); });
    return loose != turn.calls.end() ? loose->arguments.begin : reply.size();
}

}  // namespace surefoot
