// The replies that one request allows, in one model's format: their grammar, their parser and their validator, all from
// one tree. Immutable.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "chat/format/parser.h"
#include "chat/format/reply_format.h"
#include "chat/tools.h"
#include "constraint/guide.h"
#include "constraint/schema.h"

namespace surefoot::format {

// What the request asks of the reply's text.
struct TextRule {
    std::string lark;  // a whole grammar
    std::optional<Schema> schema;
};

struct ReplyTerms {
    std::optional<TextRule> rule;  // without one, the text is prose
    SchemaOptions style;
    bool thinks = false;   // a thought may come first
    bool wrapped = false;  // the text stands in the format's wrapper
};

class ReplyPlan {
public:
    // `vocabulary` has the format's markers as control tokens. Throws for a tool whose schema cannot be used.
    ReplyPlan(const ReplyFormat& format, std::shared_ptr<const Vocabulary> vocabulary, const Tools& tools,
              const ReplyTerms& terms);

    const std::string& lark() const { return lark_; }
    bool may_call() const { return !tools_.empty(); }
    // The text with which a call begins, if that is a sure sign of one even inside a thought.
    const std::string& call_opening() const { return call_opening_; }

    // Where the reply is only text, Guide can mostly leave out its markup, and then nothing is left to parse.
    const Wrapping& wrapping() const { return wrapping_; }

    // Takes any text. Until `finished`, what may yet become markup is left out.
    Turn parse(const AnswerView& reply, bool finished) const;
    const std::string& name_of(const Call& call) const { return tools_.at(call.tool).name; }

    std::optional<Violation> check(const Call& call) const;
    std::optional<Violation> check(const AnswerView& reply) const;
    // How much of an unfinished reply check() will not ask to change.
    std::size_t settled(const AnswerView& reply) const;

private:
    struct Callable {
        std::string name;
        Schema schema;
        CompiledArguments arguments;
        std::shared_ptr<const TextGrammar> grammar;  // as in Tool
    };

    std::shared_ptr<const Vocabulary> vocabulary_;
    std::vector<Callable> tools_;
    std::vector<const ArgumentReader*> readers_;
    std::optional<Schema> answer_;
    bool required_;
    Node tree_;
    std::string lark_;
    std::string call_opening_;
    Wrapping wrapping_;
};

}  // namespace surefoot::format
