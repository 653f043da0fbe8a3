#include "chat/options.h"

#include <charconv>
#include <cstdint>
#include <limits>

#include <fmt/core.h>

#include "base/json.h"
#include "base/limits.h"
#include "base/random.h"
#include "chat/schema_shape.h"
#include "constraint/lark.h"
#include "sampling/logits_processor.h"

namespace surefoot {
namespace {

constexpr std::int64_t most_count = std::numeric_limits<std::int32_t>::max();
constexpr std::size_t most_choice_strings = 100'000;

std::uint64_t read_seed(Fields& fields) {
    const Json* seed = fields.find("seed");
    if (seed == nullptr) return random_bits();
    if (!seed->is_number_integer()) throw fields.error("seed", "must be an integer of 64 bits");
    return seed->get<std::uint64_t>();
}

LogitBias read_bias(Fields& fields, const Vocabulary& vocabulary) {
    LogitBias bias;
    const std::optional<Fields> terms = fields.object("logit_bias");
    if (!terms) return bias;
    for (auto term = terms->json().begin(); term != terms->json().end(); ++term) {
        const std::string& key = term.key();
        Token token = -1;
        const char* end = std::from_chars(key.data(), key.data() + key.size(), token).ptr;
        if (end != key.data() + key.size() || !vocabulary.contains(token)) {
            throw fields.error("logit_bias", fmt::format("has the key \"{}\", which is not a token id from 0 to {}",
                                                         key, vocabulary.size() - 1));
        }
        if (!term->is_number() || std::abs(term->get<double>()) > 100) {
            throw fields.error("logit_bias", fmt::format("must give token {} a number from -100 to 100", key));
        }
        bias.terms.emplace_back(token, term->get<float>());
    }
    return bias;
}

Sampling read_sampling(Fields& fields, const Vocabulary& vocabulary) {
    const auto number = [&](const char* name, double least, double most, float usual) {
        return static_cast<float>(fields.number(name, least, most).value_or(usual));
    };
    Sampling sampling{.bias = read_bias(fields, vocabulary)};
    sampling.sampler = {.temperature = number("temperature", 0, 2, 1),
                        .top_k = static_cast<std::size_t>(
                            std::max<std::int64_t>(fields.integer("top_k", -1, most_count).value_or(0), 0)),
                        .top_p = number("top_p", 0, 1, 1),
                        .min_p = number("min_p", 0, 1, 0),
                        .seed = read_seed(fields)};
    // A window of -1 wraps round to the whole sequence, which is what it means to llama-server.
    sampling.penalties = {
        .repeat = number("repeat_penalty", 0.01, 100, number("repetition_penalty", 0.01, 100, 1)),
        .repeat_window = static_cast<std::size_t>(fields.integer("repeat_last_n", -1, most_count).value_or(64)),
        .presence = number("presence_penalty", -2, 2, 0),
        .frequency = number("frequency_penalty", -2, 2, 0)};
    return sampling;
}

Constraint from_schema(const Json& given, const std::string& path) {
    return blaming(path, [&] {
        const Json schema = given.is_string() ? parse_json(given.get_ref<const std::string&>(), "the schema") : given;
        Constraint constraint{.path = path, .schema = Schema(schema)};
        constraint.lark = "start: " + constraint.schema->lark() + "\n";
        collect_keys(schema, constraint.keys);
        return constraint;
    });
}

Constraint any_object(const std::string& path) { return from_schema({{"type", "object"}}, path); }

void read_text_constraint(Fields& fields, const char* name, std::string (*to_lark)(std::string_view),
                          std::vector<Constraint>& found) {
    const std::optional<std::string> text = fields.text(name);
    const std::string path = fields.path_of(name);
    if (text) found.push_back({path, blaming(path, [&] { return to_lark(*text); })});
}

void read_response_format(Fields& format, std::vector<Constraint>& found) {
    const std::string type = format.required_text("type");
    if (type == "json_schema") {
        Fields wrapper = format.required_object("json_schema");
        const Json* schema = wrapper.find("schema");
        if (schema == nullptr) throw wrapper.error("schema", "is required");
        found.push_back(from_schema(*schema, wrapper.path_of("schema")));
        wrapper.ignore({"name", "description", "strict"});
        wrapper.refuse_others();
    } else if (type == "json_object") {
        const Json* schema = format.find("schema");
        found.push_back(schema != nullptr ? from_schema(*schema, format.path_of("schema"))
                                          : any_object("response_format"));
    } else if (type != "text") {
        throw format.error("type", R"(must be "text", "json_object" or "json_schema")");
    }
    format.refuse_others();
}

void read_structured_outputs(Fields& outputs, std::vector<Constraint>& found) {
    if (const Json* schema = outputs.find("json")) found.push_back(from_schema(*schema, outputs.path_of("json")));
    if (outputs.flag("json_object").value_or(false)) found.push_back(any_object(outputs.path_of("json_object")));
    read_text_constraint(outputs, "regex", lark_from_regex, found);
    read_text_constraint(outputs, "grammar", lark_from_grammar, found);
    if (outputs.find("choice") != nullptr) {
        const std::vector<std::string> choices = outputs.texts("choice", most_choice_strings);
        const std::string path = outputs.path_of("choice");
        found.push_back({path, blaming(path, [&] { return lark_from_choices(choices); })});
    }
    outputs.refuse_others();
}

}  // namespace

void read_options(Fields& fields, const Vocabulary& vocabulary, Request& request) {
    request.sampling = read_sampling(fields, vocabulary);
    for (const char* name : {"max_tokens", "max_completion_tokens"}) {
        if (const auto count = fields.integer(name, 1, most_count))
            request.max_tokens = static_cast<std::size_t>(*count);
    }
    request.stop = fields.texts("stop", limits::stop_strings);
    for (const std::string& stop : request.stop) {
        if (stop.empty() || stop.size() > limits::stop_bytes) {
            throw fields.error("stop", fmt::format("must hold strings of 1 to {} bytes", limits::stop_bytes));
        }
    }
    if (fields.flag("ignore_eos").value_or(false)) {
        for (const Token end : vocabulary.end_tokens()) request.sampling.bias.terms.emplace_back(end, masked);
    }
    request.use_cache = fields.flag("cache_prompt").value_or(true);
    request.stream = fields.flag("stream").value_or(false);
}

std::optional<Constraint> read_constraint(Fields& fields) {
    std::vector<Constraint> found;
    if (std::optional<Fields> format = fields.object("response_format")) read_response_format(*format, found);
    if (std::optional<Fields> outputs = fields.object("structured_outputs")) read_structured_outputs(*outputs, found);
    if (const Json* schema = fields.find("json_schema")) found.push_back(from_schema(*schema, "json_schema"));
    // llama-server's clients send an empty grammar for none.
    if (fields.text("grammar") != "") read_text_constraint(fields, "grammar", lark_from_grammar, found);
    if (found.size() > 1) {
        throw Error(ErrorCode::InvalidInput,
                    fmt::format("{} and {} are two constraints; give only one", found[0].path, found[1].path),
                    found[1].path);
    }
    return found.empty() ? std::nullopt : std::optional(std::move(found[0]));
}

}  // namespace surefoot
