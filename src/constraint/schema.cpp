#include "constraint/schema.h"

#include "base/json.h"
#include "constraint/validator.h"

namespace surefoot {

struct Schema::Compiled {
    Validator validator;
    std::string lark;
};

Schema::Schema(const Json& schema) {
    Validator validator(schema);
    Json masked = schema == true ? Json::object() : schema;
    if (masked.is_object()) {
        masked["x-guidance"] = {
            {"item_separator", ", "}, {"key_separator", ": "}, {"whitespace_flexible", false}, {"lenient", true}};
    }
    compiled_ = std::make_shared<const Compiled>(Compiled{validator, "%json " + dump_compact(masked)});
}

const std::string& Schema::lark() const { return compiled_->lark; }

bool Schema::exact() const { return false; }

std::optional<Violation> Schema::check(std::string_view text) const { return compiled_->validator.check(text); }

}  // namespace surefoot
