#include "chat/jinja.h"

#include <string_view>

#include <jinja/lexer.h>
#include <jinja/parser.h>
#include <jinja/runtime.h>
#include <json.h>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"

namespace surefoot {
namespace {

// The engine's messages quote the template at length, and end with the reason.
Error complaint(const char* what, const std::exception& error) {
    std::string_view reason = trim_right(error.what());
    const std::size_t last = reason.rfind("Error: ");
    if (last != std::string_view::npos) reason.remove_prefix(last + 7);
    return {ErrorCode::InvalidInput, what + std::string(trim_left(reason).substr(0, 400))};
}

}  // namespace

struct Jinja::Program {
    std::string source;
    jinja::program tree;
};

Jinja::Jinja(const std::string& source) {
    try {
        const jinja::lexer_result tokens = jinja::lexer().tokenize(source);
        program_ = std::make_shared<const Program>(Program{tokens.source, jinja::parse_from_tokens(tokens)});
    } catch (const std::exception& error) {
        throw complaint("cannot read the chat template: ", error);
    }
}

std::string Jinja::render(const Json& variables) const {
    try {
        jinja::context context(program_->source);
        jinja::global_from_json(context, common_json::parse(dump_compact(variables)), false);
        return jinja::runtime::gather_string_parts(jinja::runtime(context).execute(program_->tree))->as_string().str();
    } catch (const std::exception& error) {
        throw complaint("the chat template refuses these messages: ", error);
    }
}

}  // namespace surefoot
