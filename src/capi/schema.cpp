// surefoot_schema: what `surefoot check` reports, as JSON.
#include "constraint/schema.h"

#include <utility>

#include "base/json.h"
#include "capi/handle.h"

using namespace surefoot;
using namespace surefoot::capi;

struct surefoot_schema final : Handle {
    explicit surefoot_schema(Schema given) : compiled(std::move(given)) {}
    Schema compiled;
};

surefoot_status surefoot_schema_new(const char* schema_json, surefoot_schema** schema) {
    return guarded(
        [&] {
            required(schema, "schema");
            *schema = new surefoot_schema(Schema::even_if_unsatisfiable(required_json(schema_json, "schema_json")));
        },
        schema);
}

void surefoot_schema_free(surefoot_schema* schema) { Handle::release(schema); }

surefoot_status surefoot_schema_describe(const surefoot_schema* schema, char** json) {
    return guarded(
        [&] {
            const Schema& compiled = required(schema, "schema").compiled;
            required(json, "json");
            Json keywords = Json::array();
            for (const Enforcement& each : compiled.enforcement()) {
                keywords.push_back({{"pointer", each.pointer}, {"keyword", each.keyword}, {"by_mask", each.by_mask}});
            }
            const std::string& contradiction = compiled.contradiction();
            *json = hand_out(dump_compact({{"keywords", std::move(keywords)},
                                           {"warnings", compiled.warnings()},
                                           {"contradiction", contradiction.empty() ? Json() : Json(contradiction)}}));
        },
        json);
}

surefoot_status surefoot_schema_check(const surefoot_schema* schema, const char* instance_json, char** violation_json) {
    return guarded(
        [&] {
            const Schema& compiled = required(schema, "schema").compiled;
            required(violation_json, "violation_json");
            const std::optional<Violation> violation = compiled.check(&required(instance_json, "instance_json"));
            if (!violation) return;
            *violation_json = hand_out(dump_compact(json_of(*violation)));
        },
        violation_json);
}
