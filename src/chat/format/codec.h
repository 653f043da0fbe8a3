// An argument codec gives the grammar of a call's arguments, and turns them into JSON as they stream.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/json_fwd.h"
#include "chat/format/lark_writer.h"
#include "constraint/marked_text.h"
#include "constraint/schema.h"
#include "constraint/text_grammar.h"

namespace surefoot::format {

// The arguments of one call, read from a reply that may still be growing. Offsets are bytes of the reply.
struct Arguments {
    struct Place {
        std::string key;
        std::size_t begin = 0;
        std::size_t end = 0;
    };

    std::string json;  // more of the reply only appends to it; empty while it is not certain that arguments begin here
    std::size_t begin = 0;
    std::size_t end = 0;
    bool complete = false;
    std::vector<Place> places;  // of the values, where `json` is not the reply's own text
};

// A codec, for the parameters of one tool. Immutable.
class ArgumentReader {
public:
    virtual ~ArgumentReader() = default;

    // Takes any text. Nothing, if arguments do not begin at `at`.
    virtual std::optional<Arguments> read(const MarkedText& reply, std::size_t at) const = 0;
    // Turns the offsets of a violation from those in `arguments.json` into those in the reply.
    virtual void locate(const Arguments& arguments, Violation& violation) const = 0;
};

struct CompiledArguments {
    std::string lark;   // an expression
    bool exact = true;  // it enforces the whole schema
    std::unique_ptr<const ArgumentReader> reader;
};

class ArgumentCodec {
public:
    virtual ~ArgumentCodec() = default;

    virtual std::string name() const = 0;
    // All its fixed text, in any order.
    virtual std::string literals() const = 0;
    virtual std::string write(const Json& arguments) const = 0;
    // `parameters` is a valid schema for an object.
    virtual CompiledArguments compile(const Json& parameters, const SchemaOptions& options, LarkWriter& lark) const = 0;
    // An expression for arguments that are one string under a grammar. compile() gives their reader.
    virtual std::string text_argument(const std::string& key, const TextGrammar& grammar, LarkWriter& lark) const = 0;
};

// The arguments are a JSON object.
std::shared_ptr<const ArgumentCodec> json_codec();

// How a value is spelled.
struct Notation {
    enum class Kind : unsigned char {
        Json,
        Python,     // also single quotes, True, False and None
        Delimited,  // strings stand unescaped between two of `quote`, keys are bare, and there are no spaces
    };

    Kind kind = Kind::Json;
    std::string quote;
};

// Arguments that are written one by one, as tagged parameters, Python's keyword arguments and Gemma's are:
//
//   none | first KEY before_value VALUE after_value (next KEY before_value VALUE after_value)* last
struct MemberSyntax {
    std::string none;
    std::string first;
    std::vector<std::string> before_value;  // several where the format names the value's type
    std::string after_value;
    std::string next;
    std::string last;
    Notation notation;
    // If set, it stands in place of `before_value` before a string, which then has neither quotes nor escapes.
    std::optional<std::string> before_bare_string;
};

std::shared_ptr<const ArgumentCodec> member_codec(MemberSyntax syntax);

}  // namespace surefoot::format
