#include "extract/outcome.h"

#include <fmt/core.h>

#include "base/json.h"
#include "engine/field_details.h"

namespace surefoot::extract {

std::string json_line(const Outcome& outcome) {
    if (outcome.error) {
        const Json error{{"code", name_of(outcome.error->code())}, {"message", outcome.error->what()}};
        return dump_spaced({{"source", outcome.source}, {"error", error}});
    }
    // The record stays as it was validated: parsing it would round an integer beyond 64 bits.
    return fmt::format(R"({{"source": {}, "record": {}, "fields": {}}})", dump_compact(outcome.source),
                       outcome.record->json, dump_spaced(json_of(outcome.record->fields)));
}

}  // namespace surefoot::extract
