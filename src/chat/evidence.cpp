#include "chat/evidence.h"

#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "base/utf8.h"

namespace surefoot {

std::vector<SourceText::Message> source_of(const Messages& messages) {
    std::vector<SourceText::Message> source;
    for (const Message& message : messages) {
        const std::string text = message.role == Role::Tool ? message.text<ResultPart>() : message.text();
        source.push_back({to_valid_utf8(text), message.role == Role::User || message.role == Role::Tool});
    }
    return source;
}

void require_fitting_switches(const GenerationOptions& options, bool may_call, bool has_text) {
    const auto require = [](bool holds, const char* name, const char* complaint) {
        if (!holds) throw Error::at(name, complaint, ErrorCode::Unsupported);
    };
    const bool schema = options.constraint && std::holds_alternative<SchemaRule>(options.constraint->rule);
    require(!options.quote || schema || may_call, "quote", "needs a JSON schema or tools");
    for (const auto& [on, name] :
         {std::pair(options.field_details, "field_details"), {options.close_json, "close_json"}}) {
        require(!on || schema, name, "needs a JSON schema");
        require(!on || !may_call, name, "cannot be combined with tools that may be called");
    }
    for (const auto& [on, name] : {std::pair(options.quote, "quote"),
                                   {options.field_details, "field_details"},
                                   {options.close_json, "close_json"}}) {
        require(!on || has_text, name, "applies only to requests");
    }
    const bool asks =
        schema && !has_text &&
        contains(dump_compact(std::get<SchemaRule>(options.constraint->rule).schema), R"("x-quote":true)");
    require(!asks, "x-quote", "applies only to requests");
}

JsonRules json_rules_of(const GenerationOptions& options, const Schema& schema,
                        std::shared_ptr<const SourceText> source) {
    JsonRules rules{.source = std::move(source),
                    .quoted = options.quote,
                    .quoted_choices = schema.quoted_choices(),
                    .close = options.close_json,
                    .details = options.field_details};
    rules.null_guesses = options.null_guesses && rules.source;
    if (rules.null_guesses && options.constraint)
        rules.schema_text = lower_case(dump_compact(std::get<SchemaRule>(options.constraint->rule).schema));
    return rules;
}

}  // namespace surefoot
