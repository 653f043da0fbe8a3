// {"template", "parameters", "reply", "answer"?, "required"?}: a reply, in a template's format and with tools that take
// these parameters. More of any reply only adds to what was read, and a reply that the grammar allows is read whole.
#include <map>
#include <random>

#include "base/fields.h"
#include "chat/chat_request.h"
#include "chat/chat_template.h"
#include "chat/format/reply_plan.h"
#include "chat/markup.h"
#include "fuzz/claims.h"
#include "fuzz/templates.h"

namespace surefoot::fuzz {
namespace {

struct Family {
    explicit Family(const std::string& name)
        : chat(template_named(name), marker_vocabulary()), compiler(chat.vocabulary()) {}

    ChatTemplate chat;
    GrammarCompiler compiler;
};

void require_growth(const format::ReplyPlan& plan, const AnswerView& whole, std::mt19937& random) {
    format::Turn early;
    for (std::size_t size = 0; size <= whole.text.size() + 8; size += 1 + random() % 8) {
        const AnswerView part{whole.text.substr(0, size), whole.tokens};
        format::Turn late = plan.parse(part, size > whole.text.size());
        require(late.text.starts_with(early.text), "the text only grows", part.text);
        require(late.calls.size() >= early.calls.size(), "no call is taken back", part.text);
        for (std::size_t i = 0; i < early.calls.size(); ++i) {
            require(late.calls[i].tool == early.calls[i].tool, "a call keeps its tool", part.text);
            require(late.calls[i].arguments.json.starts_with(early.calls[i].arguments.json), "arguments only grow",
                    part.text);
        }
        early = std::move(late);
    }
    require(plan.settled(whole) <= whole.text.size(), "what is settled lies in the reply", whole.text);
    plan.check(whole);
}

// Copies runs of `sample` wherever the mask allows them, since random bytes would never spell the end of a value.
std::optional<Tokens> random_reply(Matcher matcher, const Vocabulary& vocabulary, TokenSpan sample,
                                   std::mt19937& random) {
    constexpr std::size_t longest = 400;
    Tokens tokens;
    for (std::size_t at = 0; tokens.size() < longest; ++at) {
        const TokenMask mask = matcher.mask();
        if (mask.has(testing::toy_end) && random() % 8 == 0) return tokens;
        const auto fits = [&] { return at < sample.size() && mask.has(sample[at]); };
        for (int jumps = 0; jumps < 20 && (!fits() || random() % 30 == 0); ++jumps) at = random() % (sample.size() + 1);
        const Tokens allowed = mask.first(vocabulary.size());
        const Token token = fits() ? sample[at] : allowed.at(random() % allowed.size());
        if (vocabulary.is_end(token)) return tokens;
        matcher.advance(tokens.emplace_back(token));
    }
    return std::nullopt;
}

void require_understood(const format::ReplyPlan& plan, const AnswerView& whole) {
    const format::Turn turn = plan.parse(whole, true);
    require(!turn.malformed, "what the grammar allows is read", whole.text);
    for (const format::Call& call : turn.calls)
        require(call.arguments.complete, "what the grammar allows has whole calls", whole.text);
    const std::optional<Violation> violation = plan.check(whole);
    if (!violation || is_beyond_masks(*violation)) return;
    require(plan.settled(whole) < whole.text.size(), "what is settled is valid",
            std::string(whole.text) + ": " + violation->message);
}

}  // namespace

void reply(std::string_view input) {
    static std::map<std::string, Family> families;
    const Json given = parse_json(input, "the input");
    Fields fields(given, "");
    const std::string name = fields.text("template").value_or("");
    const Family& family = families.try_emplace(name, name).first->second;
    const Vocabulary& vocabulary = *family.chat.vocabulary();

    ChatRequest chat{.tools = {{"f", "", given.value("parameters", Json())}, {"f2"}}};
    if (fields.flag("required") == true) chat.tool_choice.mode = ToolChoice::Mode::Required;
    format::ReplyTerms terms{.wrapped = family.chat.reply_format().text.has_value()};
    if (const Json* answer = fields.find("answer")) terms.rule = {"", Schema(*answer)};
    const format::ReplyPlan plan(family.chat.reply_format(), family.chat.vocabulary(), tools_of(chat), terms);

    std::mt19937 random(1);
    const Tokens sample = encode_markup(fields.required_text("reply"), vocabulary);
    require_growth(plan, {vocabulary.decode(sample), sample}, random);
    require_no_error("a reply's grammar can be followed", [&] {
        const Matcher start = family.compiler.compile(plan.lark());
        for (int walk = 0; walk < 2; ++walk) {
            const std::optional<Tokens> tokens = random_reply(start, vocabulary, sample, random);
            if (!tokens) continue;
            const std::string text = vocabulary.decode(*tokens);
            require_understood(plan, {text, *tokens});
            if (walk == 0) require_growth(plan, {text, *tokens}, random);
        }
    });
}

}  // namespace surefoot::fuzz
