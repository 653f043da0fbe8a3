#include "constraint/schema.h"

#include <array>
#include <mutex>
#include <utility>

#include <fmt/format.h>

#include "base/deep_stack.h"
#include "base/error.h"
#include "base/json.h"
#include "base/log.h"
#include "base/lru_cache.h"
#include "constraint/limits.h"
#include "constraint/schema/description.h"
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
        if (dangling.empty() || error.code() == ErrorCode::TooLarge) throw;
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

void require_boolean_quotes(const schema::Document& document) {
    for (const schema::Node& node : document.nodes()) {
        const auto asked = node.schema->find("x-quote");
        if (asked == node.schema->end() || asked->is_boolean()) continue;
        throw Error(ErrorCode::InvalidConstraint,
                    fmt::format("\"x-quote\" at #{} must be true or false", node.pointer));
    }
}

// The JSON strings that start with one of these years, or with any but 0000, which few programs can read.
std::string dated(const std::vector<int>& years) {
    return years.empty() ? R"(/(?s:.*)/ & ~/"0000.*/)" : fmt::format(R"(/"({}).*/)", fmt::join(years, "|"));
}

}  // namespace

struct Schema::Compiled {
    schema::Document document;
    Validator validator;
    std::vector<std::string> warnings;
    std::set<schema::Place> loosened;
    std::string lark;
    bool names_passages = false;
    bool names_years = false;
    std::set<std::string> quoted_choices;
    std::string contradiction;
    // Each is written on first use.
    mutable std::array<std::once_flag, 3> described;
    mutable std::array<std::string, 3> descriptions;

    Compiled(const Json& schema, schema::Style style)
        : document(schema), validator(validator_for(document)), warnings(warnings_about(document)) {
        with_deep_stack(document.reference_depth() * 8, [&] {
            write(style);
            if (lark.empty() && std::exchange(style.closed, false)) write(style);
            if (lark.empty()) contradiction = find_contradiction(document);
        });
    }

    void write(schema::Style style) {
        schema::Rewriter rewriter(document);
        schema::Writer writer(rewriter, style);
        lark = writer.write(document.root()).value_or("");
        loosened = rewriter.loosened();
        names_passages = writer.names_passages();
        names_years = writer.names_years();
        quoted_choices = writer.quoted_choices();
    }
};

Schema Schema::compile(const Json& schema, const SchemaOptions& options, bool for_judging) {
    static LruCache<Compiled> recent(1024, limits::schema_bytes);
    const schema::Style style{!options.extra_keys, options.any_order, options.source != nullptr, options.quote,
                              !for_judging};
    const std::string key = fmt::format("{:d}{:d}{:d}{:d}{:d}{}", style.closed, style.any_order, style.grounded,
                                        style.quote, style.one_spelling, text_of(schema));
    Schema result;
    result.compiled_ = recent.get(key, [&] {
        auto compiled = std::make_shared<const Compiled>(schema, style);
        if (const auto& warnings = compiled->warnings; !warnings.empty()) {
            const std::string more = warnings.size() > 1 ? fmt::format(" (and {} more)", warnings.size() - 1) : "";
            log(LogLevel::Warning, fmt::format("in a schema, {}{}", warnings[0], more));
        }
        return compiled;
    });
    result.lark_ = {result.compiled_, &result.compiled_->lark};
    return result;
}

Schema Schema::even_if_unsatisfiable(const Json& schema) { return compile(schema, {.extra_keys = true}, true); }

Schema::Schema(const Json& schema, const SchemaOptions& options) : Schema(compile(schema, options, false)) {
    if (!contradiction().empty()) throw Error(ErrorCode::InvalidConstraint, contradiction());
    if (options.source) require_boolean_quotes(compiled_->document);
    if (!compiled_->names_passages && !compiled_->names_years) return;

    std::string lark = compiled_->lark;
    lark.pop_back();  // the brace that closes the nested grammar
    if (compiled_->names_passages)
        lark += fmt::format("{}: {}\n", schema::passage_terminal, options.source->passages());
    if (compiled_->names_years) lark += fmt::format("{}: {}\n", schema::dated_terminal, dated(options.source->years()));
    lark_ = std::make_shared<const std::string>(lark + "}");
}

const std::string& Schema::contradiction() const { return compiled_->contradiction; }

const std::string& Schema::lark() const { return *lark_; }

const std::string& Schema::description(Detail detail) const {
    const auto index = static_cast<std::size_t>(detail);
    std::call_once(compiled_->described.at(index), [&] {
        with_deep_stack(compiled_->document.reference_depth() * 8,
                        [&] { compiled_->descriptions.at(index) = description_of(compiled_->document, detail); });
    });
    return compiled_->descriptions.at(index);
}

const std::set<std::string>& Schema::quoted_choices() const { return compiled_->quoted_choices; }

bool Schema::exact() const { return compiled_->loosened.empty() && !compiled_->document.circular(); }

std::optional<Violation> Schema::check(std::string_view text) const { return compiled_->validator.check(text); }

std::vector<Enforcement> Schema::enforcement() const {
    return enforcement_of(compiled_->document, compiled_->loosened);
}

const std::vector<std::string>& Schema::warnings() const { return compiled_->warnings; }

Json json_of(const Violation& violation) {
    return {{"pointer", violation.pointer}, {"keyword", violation.keyword}, {"message", violation.message}};
}

}  // namespace surefoot
