#include "protocol/options.h"

#include <charconv>
#include <limits>
#include <utility>

#include <fmt/core.h>

#include "base/decimal.h"
#include "base/limits.h"
#include "constraint/canonical.h"

namespace surefoot {
namespace {

constexpr std::size_t most_choice_strings = 100'000;

LogitBias read_bias(const Fields& terms) {
    LogitBias bias;
    for (auto term = terms.json().begin(); term != terms.json().end(); ++term) {
        const std::string& key = term.key();
        Token token = 0;
        const auto [end, fault] = std::from_chars(key.data(), key.data() + key.size(), token);
        if (fault != std::errc() || end != key.data() + key.size())
            throw Error::at(terms.path(), fmt::format("has the key \"{}\", which is not a token id", key));
        bias.terms.emplace_back(token, static_cast<float>(nearest_double(*term)));
    }
    return bias;
}

void read_response_format(Fields& format, std::vector<Constraint>& found) {
    const std::string type = format.required_text("type");
    if (type == "json_schema") {
        Fields wrapper = format.required_object("json_schema");
        const Json* schema = wrapper.find("schema");
        if (schema == nullptr) throw wrapper.error("schema", "is required");
        found.push_back(schema_at(*schema, wrapper.path_of("schema")));
        wrapper.ignore({"name", "description", "strict"});
        wrapper.refuse_others();
    } else if (type == "json_object") {
        const Json* schema = format.find("schema");
        found.push_back(schema != nullptr ? schema_at(*schema, format.path_of("schema"))
                                          : Constraint::any_object(format.path()));
    } else if (type != "text") {
        throw format.error("type", R"(must be "text", "json_object" or "json_schema")");
    }
    format.refuse_others();
}

void read_structured_outputs(Fields& outputs, std::vector<Constraint>& found) {
    if (const Json* schema = outputs.find("json")) found.push_back(schema_at(*schema, outputs.path_of("json")));
    if (outputs.flag("json_object").value_or(false))
        found.push_back(Constraint::any_object(outputs.path_of("json_object")));
    if (const auto text = outputs.text("regex")) found.push_back({RegexRule{*text}, outputs.path_of("regex")});
    if (const auto text = outputs.text("grammar")) found.push_back({GrammarRule{*text}, outputs.path_of("grammar")});
    if (outputs.find("choice") != nullptr)
        found.push_back({ChoiceRule{outputs.texts("choice", most_choice_strings)}, outputs.path_of("choice")});
    outputs.refuse_others();
}

void read_constraint(Fields& fields, std::optional<Constraint>& constraint) {
    // Naming one of them replaces a default, even if only to ask for plain text.
    for (const char* name : {"response_format", "structured_outputs", "json_schema", "grammar"}) {
        if (fields.find(name) != nullptr) constraint.reset();
    }
    std::vector<Constraint> found;
    if (std::optional<Fields> format = fields.object("response_format")) read_response_format(*format, found);
    if (std::optional<Fields> outputs = fields.object("structured_outputs")) read_structured_outputs(*outputs, found);
    if (const Json* schema = fields.find("json_schema"))
        found.push_back(schema_at(*schema, fields.path_of("json_schema")));
    // llama-server's clients send an empty grammar for none.
    if (const std::string text = fields.text("grammar").value_or(""); !text.empty())
        found.push_back({GrammarRule{text}, fields.path_of("grammar")});
    if (found.size() > 1) throw two_constraints(found[0], found[1]);
    if (!found.empty()) constraint = std::move(found[0]);
}

}  // namespace

void read_number(Fields& fields, std::string_view field, std::string_view option, GenerationOptions& options) {
    const Json* value = fields.find(field);
    if (value == nullptr) return;
    Number number = nearest_double(*value);
    if (value->is_number_integer()) number = value->get<std::int64_t>();
    if (value->is_number_unsigned()) number = value->get<std::uint64_t>();
    set_number(options, option, number, fields.path_of(field));
}

Constraint schema_at(const Json& given, const std::string& path) {
    if (!given.is_string()) return {SchemaRule{with_empty_values_mended(given)}, path};
    return {SchemaRule{blaming(path, [&] { return parse_json(given.get_ref<const std::string&>(), "the schema"); })},
            path};
}

Error two_constraints(const Constraint& first, const Constraint& second) {
    return {ErrorCode::InvalidInput,
            mention(first.path) + " and " + mention(second.path) + " are two constraints; give only one", second.path};
}

void add_constraint(GenerationOptions& options, Constraint constraint) {
    if (options.constraint) throw two_constraints(*options.constraint, constraint);
    options.constraint = std::move(constraint);
}

void read_options(Fields& fields, GenerationOptions& options) {
    read_number(fields, "repetition_penalty", "repeat_penalty", options);
    for (const std::string_view name : number_options()) read_number(fields, name, name, options);
    read_number(fields, "max_completion_tokens", "max_tokens", options);
    if (const std::optional<Fields> terms = fields.object("logit_bias")) options.sampling.bias = read_bias(*terms);
    if (fields.find("stop") != nullptr) options.stop = fields.texts("stop", limits::stop_strings);
    std::erase(options.stop, "");  // what a form sends for a box that was left empty
    options.ignore_eos = fields.flag("ignore_eos").value_or(options.ignore_eos);
    for (const auto& [name, member] : switch_options) options.*member = fields.flag(name).value_or(options.*member);
    read_adapter(fields, options);
    read_constraint(fields, options.constraint);
}

void read_adapter(Fields& fields, GenerationOptions& options) {
    options.adapter = fields.text("adapter").value_or(options.adapter);
}

void read_thinking(Fields& fields, Thinking& thinking) {
    if (const auto effort = fields.text("reasoning_effort"))
        thinking.set_effort(*effort, fields.path_of("reasoning_effort"));
    // The last two are llama-server's name and vLLM's.
    for (const char* name : {"reasoning_budget", "thinking_budget_tokens", "thinking_token_budget"}) {
        if (const Json* budget = fields.find(name)) thinking.set_budget(nearest_double(*budget), fields.path_of(name));
    }
}

}  // namespace surefoot
