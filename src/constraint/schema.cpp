#include "constraint/schema.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/json.h"
#include "base/log.h"
#include "constraint/deep_stack.h"
#include "constraint/limits.h"
#include "constraint/recent.h"
#include "constraint/schema/explanation.h"
#include "constraint/schema/writer.h"
#include "constraint/validator.h"

namespace surefoot {
namespace {

Validator validator_for(const schema::Document& document) {
    try {
        return Validator(document.root(), document.nodes().size(), document.reference_depth());
    } catch (const Error& error) {
        const std::string dangling = find_dangling_reference(document);
        if (dangling.empty()) throw;
        throw Error(error.code(), dangling);
    }
}

std::string text_of(const Json& schema) {
    if (!schema.is_object() && !schema.is_boolean()) {
        throw Error(ErrorCode::InvalidConstraint,
                    fmt::format("a schema must be an object or a boolean, but this is of type {}", schema.type_name()));
    }
    std::string text = dump_compact(schema);
    if (text.size() > limits::schema_bytes) {
        throw Error(ErrorCode::TooLarge, fmt::format("the schema is larger than {} MiB", limits::schema_bytes >> 20));
    }
    return text;
}

}  // namespace

struct Schema::Compiled {
    schema::Document document;
    Validator validator;
    std::vector<std::string> warnings;
    std::set<schema::Place> loosened;
    std::string lark;
    std::string contradiction;

    explicit Compiled(const Json& schema)
        : document(schema), validator(validator_for(document)), warnings(warnings_about(document)) {
        with_deep_stack(document.reference_depth() * 8, [this] {
            schema::Rewriter rewriter(document);
            lark = schema::Writer(rewriter).write(document.root()).value_or("");
            loosened = rewriter.loosened();
            if (lark.empty()) contradiction = find_contradiction(document);
        });
    }
};

Schema Schema::even_if_unsatisfiable(const Json& schema) {
    static Recent<Compiled> recent(1024, limits::schema_bytes);
    Schema result;
    result.compiled_ = recent.get(text_of(schema), [&] {
        auto compiled = std::make_shared<const Compiled>(schema);
        if (const auto& warnings = compiled->warnings; !warnings.empty()) {
            const std::string more = warnings.size() > 1 ? fmt::format(" (and {} more)", warnings.size() - 1) : "";
            log(LogLevel::Warning, fmt::format("in a schema, {}{}", warnings[0], more));
        }
        return compiled;
    });
    return result;
}

Schema::Schema(const Json& schema) : Schema(even_if_unsatisfiable(schema)) {
    if (!contradiction().empty()) throw Error(ErrorCode::InvalidConstraint, contradiction());
}

const std::string& Schema::contradiction() const { return compiled_->contradiction; }

const std::string& Schema::lark() const { return compiled_->lark; }

bool Schema::exact() const { return compiled_->loosened.empty() && !compiled_->document.circular(); }

std::optional<Violation> Schema::check(std::string_view text) const { return compiled_->validator.check(text); }

std::vector<Enforcement> Schema::enforcement() const {
    return enforcement_of(compiled_->document, compiled_->loosened);
}

const std::vector<std::string>& Schema::warnings() const { return compiled_->warnings; }

}  // namespace surefoot
