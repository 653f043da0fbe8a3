#include "chat/probes.h"

#include "base/json.h"

namespace surefoot::probe {

Json message(std::string_view role, std::string_view content) { return {{"role", role}, {"content", content}}; }

Json user() { return message("user", question); }

Json assistant(std::string_view content) { return message("assistant", content); }

Json calling(const Json& arguments, std::size_t calls) {
    Json entry = assistant("");
    for (std::size_t i = 0; i < calls; ++i) {
        entry["tool_calls"].push_back(
            {{"id", i == 0 ? first_id : second_id},
             {"type", "function"},
             {"function", {{"name", i == 0 ? first_tool : second_tool}, {"arguments", arguments}}}});
    }
    return entry;
}

Json strings() { return {{first_key, first_value}, {second_key, second_value}}; }

Json round_trip() {
    Json answer = message("tool", result);
    answer["tool_call_id"] = first_id;
    answer["name"] = first_tool;
    return Json::array({user(), calling(strings(), 1), answer});
}

Json tools() {
    const Json property{{"type", "string"}, {"description", "A value."}};
    const Json parameters{{"type", "object"},
                          {"properties", {{first_key, property}, {second_key, property}}},
                          {"required", Json::array({first_key})}};
    Json list = Json::array();
    for (const std::string_view name : {first_tool, second_tool}) {
        list.push_back({{"type", "function"},
                        {"function", {{"name", name}, {"description", description}, {"parameters", parameters}}}});
    }
    return list;
}

}  // namespace surefoot::probe
