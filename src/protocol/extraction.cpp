#include "protocol/extraction.h"

#include "base/json.h"
#include "constraint/schema.h"
#include "constraint/schema_file.h"
#include "protocol/options.h"

namespace surefoot {
namespace {

// A text is read as a schema's file is.
Json required_schema(Fields& fields) {
    const Json* schema = fields.find("schema");
    if (schema == nullptr) throw fields.error("schema", "is required");
    return schema->is_string() ? read_schema_text(schema->get<std::string>(), "the schema") : *schema;
}

}  // namespace

void read_extraction_options(Fields& fields, ChatRequest& request) {
    for (const char* name : {"stop", "ignore_eos", "close_json", "field_details", "response_format",
                             "structured_outputs", "json_schema", "grammar"}) {
        if (fields.find(name) != nullptr)
            throw fields.error(name, "does not go with an extraction", ErrorCode::Unsupported);
    }
    Json schema = required_schema(fields);
    read_options(fields, request.options);
    read_thinking(fields, request.thinking);
    request.options.constraint = Constraint{SchemaRule{std::move(schema)}, "schema"};
    if (const auto system = fields.text("system")) request.messages.push_back(Message::of(Role::System, *system));
}

Json check_response(Fields& body) {
    const Json given = required_schema(body);
    const std::optional<std::string> instance = body.text("instance");
    body.refuse_others();
    const Schema schema = instance ? Schema::even_if_unsatisfiable(given) : Schema(given);
    Json response{{"warnings", schema.warnings()}, {"violation", nullptr}};
    if (const std::optional<Violation> found = instance ? schema.check(*instance) : std::nullopt)
        response["violation"] = json_of(*found);
    return response;
}

}  // namespace surefoot
