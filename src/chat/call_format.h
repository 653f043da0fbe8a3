// The grammar, the parser and the validator of a reply that may call tools, all from one CallSyntax. Immutable.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "chat/arguments.h"
#include "chat/call_syntax.h"
#include "chat/tools.h"
#include "chat/xml_arguments.h"
#include "constraint/schema.h"
#include "model/vocabulary.h"

namespace surefoot {

class CallFormat {
public:
    struct Call {
        std::size_t tool = 0;
        Arguments arguments;
    };

    // More of the reply only appends to these.
    struct Turn {
        std::string_view content;
        std::vector<Call> calls;
    };

    // With `answer`, a reply without calls is an instance of that schema.
    CallFormat(const CallSyntax& syntax, const Tools& tools, std::optional<Schema> answer,
               SchemaOptions arguments = {});

    std::string lark(const Vocabulary& vocabulary) const;

    // Takes any text. Until `finished`, what may yet become a call is left out of the content.
    Turn parse(std::string_view reply, bool finished) const;
    const std::string& name_of(const Call& call) const { return tools_.at(call.tool).name; }

    std::optional<Violation> check(const Call& call) const;
    std::optional<Violation> check(std::string_view reply) const;
    // How much of an unfinished reply check() will not ask to change.
    std::size_t settled(std::string_view reply) const;

private:
    struct Callable {
        std::string name;
        Schema schema;
        std::optional<XmlArguments> xml;

        bool exact() const { return xml ? xml->exact() : schema.exact(); }
    };

    bool allows_prose() const { return !required_ && !answer_; }
    std::string start_rules(const Vocabulary& vocabulary) const;
    std::optional<std::size_t> find_calls(std::string_view reply, bool finished, std::string_view& content) const;
    std::optional<Call> read_call(std::string_view reply, std::size_t at) const;

    CallSyntax syntax_;
    std::vector<Callable> tools_;
    bool required_;
    bool parallel_;
    std::optional<Schema> answer_;
};

// The grammar of a reply in prose, from a model that sees tools and may call none of them.
std::string lark_without_calls(const CallSyntax& syntax);

}  // namespace surefoot
