#include "cli/session.h"

#include <unistd.h>

#include <cstdlib>
#include <map>
#include <utility>

#include <fmt/core.h>

#include "base/json.h"
#include "base/text.h"
#include "base/text_file.h"
#include "chat/open.h"
#include "cli/hub_commands.h"
#include "constraint/schema_file.h"

namespace surefoot::cli {
namespace {

constexpr int default_max_tokens = 4096;

Json number_of(const std::string& flag, const std::string& text) {
    char* end = nullptr;
    const double value = std::strtod(text.c_str(), &end);
    if (text.empty() || *end != '\0')
        throw Error(ErrorCode::InvalidInput, fmt::format("{} needs a number, not \"{}\"", flag, text));
    // A seed has more digits than a double holds.
    return Json::accept(text) ? parse_json(text, flag) : Json(value);
}

Json choices_of(std::string_view list) {
    Json choices = Json::array();
    for (const std::string_view piece : split(list, ',')) {
        const std::string_view choice = trim(piece);
        if (choice.empty())
            throw Error(ErrorCode::InvalidInput, "--choice needs words between its commas, as in yes,no");
        choices.push_back(choice);
    }
    return choices;
}

}  // namespace

std::unique_ptr<Service> open_service(const ModelFlags& flags, std::size_t spare_slots) {
    ServiceOptions options{
        .name = flags.model,
        .draft = flags.draft,
        .model = {.kernels = flags.kernels == "stock" ? Kernels::Stock : Kernels::Auto, .gpu_layers = flags.gpu_layers},
        .engine = {.threads = flags.threads,
                   .context = flags.context,
                   .parallel = flags.parallel,
                   .spare_slots = spare_slots,
                   .speculate = flags.speculate != "off",
                   .draft_anyway = flags.draft_anyway},
        .locate = locate_model};
    if (flags.chat_template) {
        options.chat_template = read_text_file(*flags.chat_template);
        if (options.chat_template.empty()) throw Error(ErrorCode::InvalidInput, *flags.chat_template + " is empty");
    }
    return surefoot::open_service(std::move(options)).service;
}

std::string read_prompt(const std::optional<std::string>& argument, const RequestFlags& flags) {
    if (argument && *argument != "-") return *argument;
    if (!argument && isatty(STDIN_FILENO) != 0) {
        throw Error(ErrorCode::InvalidInput,
                    "give a PROMPT, or - to read it from standard input, or use `surefoot chat`");
    }
    if (flags.schema == "-" || flags.grammar == "-") {
        throw Error(ErrorCode::InvalidInput, "the prompt and the constraint cannot both come from standard input");
    }
    // Blank lines around the text come from the editor, and would change the answer.
    const std::string file = read_text_file("-");
    const std::string_view text = trim_right(file);
    return std::string(text.substr(text.rfind('\n', text.find_first_not_of(blanks)) + 1));
}

Json numbers_of(const std::vector<RequestFlag>& numbers) {
    Json fields = Json::object();
    for (const RequestFlag& number : numbers) {
        if (!number.values.empty()) fields[number.field] = number_of(number.flag, number.values.back());
    }
    return fields;
}

Json body_of(const RequestFlags& flags) {
    Json body = numbers_of(flags.numbers);
    if (!flags.stop.empty()) body["stop"] = flags.stop;
    for (const std::string& term : flags.logit_bias) {
        const std::size_t equals = term.find('=');
        if (equals == std::string::npos)
            throw Error(ErrorCode::InvalidInput, "--logit-bias needs ID=BIAS, as in 15043=-100");
        body["logit_bias"][term.substr(0, equals)] = number_of("--logit-bias", term.substr(equals + 1));
    }
    if (flags.schema) body["json_schema"] = read_schema_file(*flags.schema);
    if (flags.json) body["response_format"] = {{"type", "json_object"}};
    if (flags.regex) body["structured_outputs"]["regex"] = *flags.regex;
    if (flags.grammar) body["structured_outputs"]["grammar"] = read_text_file(*flags.grammar);
    if (flags.choice) body["structured_outputs"]["choice"] = choices_of(*flags.choice);
    return body;
}

Json interactive_body_of(const RequestFlags& flags) {
    Json body{{"temperature", 0}, {"max_tokens", default_max_tokens}, {"stream", true}};
    // A program that reads JSON gets it only once it has been validated.
    if (flags.wants_json() && isatty(STDOUT_FILENO) == 0) body["stream"] = false;
    body.update(body_of(flags));
    return body;
}

Exchange start(Service& service, Endpoint endpoint, const Json& body, const RequestFlags& flags, const Hooks& hooks) {
    try {
        return service.start(endpoint, body, hooks);
    } catch (const Error& error) {
        std::map<std::string, std::string> names{{"stop", "--stop"},
                                                 {"logit_bias", "--logit-bias"},
                                                 {"json_schema", flags.schema.value_or("")},
                                                 {"structured_outputs.regex", "--regex"},
                                                 {"structured_outputs.grammar", flags.grammar.value_or("")},
                                                 {"structured_outputs.choice", "--choice"}};
        for (const RequestFlag& number : flags.numbers) names[number.field] = number.flag;
        throw with_flag_names(error, names);
    }
}

Error with_flag_names(const Error& error, const std::map<std::string, std::string>& names) {
    const std::string message = error.what();
    const auto name = names.find(error.param());
    if (name == names.end() || !message.starts_with(error.param())) return error;
    return {error.code(), name->second + message.substr(error.param().size())};
}

}  // namespace surefoot::cli
