// The codec for arguments that are a JSON object.

#include "base/json.h"
#include "base/json_scanner.h"
#include "chat/format/codec.h"

namespace surefoot::format {
namespace {

class JsonReader final : public ArgumentReader {
public:
    std::optional<Arguments> read(const MarkedText& reply, std::size_t at) const override {
        if (at < reply.text.size() && reply.text[at] != '{') return std::nullopt;
        Arguments arguments{.begin = at, .end = at};
        for (JsonScanner scanner; arguments.end < reply.text.size() && !arguments.complete; ++arguments.end) {
            scanner.step(reply.text[arguments.end]);
            arguments.complete = scanner.depth() == 0;
        }
        arguments.json = reply.text.substr(at, arguments.end - at);
        return arguments;
    }

    void locate(const Arguments& arguments, Violation& violation) const override {
        violation.begin += arguments.begin;
        violation.end += arguments.begin;
    }
};

class JsonCodec final : public ArgumentCodec {
public:
    std::string name() const override { return "json"; }
    std::string literals() const override { return {}; }
    std::string write(const Json& arguments) const override { return dump_spaced(arguments); }

    CompiledArguments compile(const Json& parameters, const SchemaOptions& options, LarkWriter& lark) const override {
        const Schema schema(parameters, options);
        return {lark.rule(schema.lark()), schema.exact(), std::make_unique<JsonReader>()};
    }

    std::string text_argument(const std::string& key, const TextGrammar& grammar, LarkWriter& lark) const override {
        return lark.rule(grammar.lark("{" + dump_compact(Json(key)) + ": \"", TextGrammar::Spelling::Escaped, "\"}"));
    }
};

}  // namespace

std::shared_ptr<const ArgumentCodec> json_codec() { return std::make_shared<JsonCodec>(); }

}  // namespace surefoot::format
