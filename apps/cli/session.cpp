#include "cli/session.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <utility>

#include <fmt/core.h>

#include "base/folders.h"
#include "base/image.h"
#include "base/json.h"
#include "base/text.h"
#include "base/text_file.h"
#include "cli/console.h"
#include "cli/hub_commands.h"
#include "cli/progress_bar.h"
#include "constraint/schema_file.h"
#include "engine/disk/folder.h"

namespace surefoot::cli {
namespace {

constexpr std::size_t default_max_tokens = 4096;

template <class Integer>
std::optional<Integer> integer_in(std::string_view text) {
    Integer value = 0;
    const auto [end, fault] = std::from_chars(text.data(), text.data() + text.size(), value);
    return fault == std::errc() && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

std::optional<Constraint> constraint_of(const RequestFlags& flags) {
    if (flags.schema) return Constraint{SchemaRule{read_schema_file(*flags.schema)}, *flags.schema};
    if (flags.json) return Constraint::any_object("--json");
    if (flags.regex) return Constraint{RegexRule{*flags.regex}, "--regex"};
    if (flags.grammar) return Constraint{GrammarRule{read_text_file(*flags.grammar)}, *flags.grammar};
    if (flags.choice) return Constraint{ChoiceRule{choices_of(*flags.choice)}, "--choice"};
    return std::nullopt;
}

}  // namespace

ServiceOptions service_options_of(const ModelFlags& flags) {
    ServiceOptions options{
        .name = flags.model,
        .draft = flags.draft,
        .model = {.kernels = flags.kernels == "stock" ? Kernels::Stock : Kernels::Auto, .gpu_layers = flags.gpu_layers},
        .engine = {.threads = flags.threads,
                   .context = flags.context,
                   .parallel = flags.parallel,
                   .speculate = flags.speculate != "off",
                   .trees = flags.speculate != "chain",
                   .draft_anyway = flags.draft_anyway,
                   .cache_type = flags.cache_type == "q8_0" ? CacheType::Q8_0 : CacheType::F16},
        .locate = locate_model,
        .loading =
            [](const std::filesystem::path& file, float part) {
                show_progress("loading", printable(file.filename().string()), static_cast<std::uint64_t>(100 * part),
                              100);
            },
        .projector = with_home(flags.projector.value_or("")),
        .adapters = adapter_sources(flags.adapters)};
    for (const std::string& given : flags.workers) {
        if (std::ranges::count(flags.workers, given) > 1) throw Error::at("--rpc", "names " + given + " twice");
        options.model.workers.push_back(blaming("--rpc", [&] { return WorkerAddress::parse(given); }));
    }
    if (flags.cache_dir) {
        disk::Options& cache = options.engine.disk_cache.emplace(disk::Options{*flags.cache_dir});
        if (flags.cache_size) cache.bytes = size_of("--cache-size", *flags.cache_size);
        const disk::Folder must_be_usable(
            cache.folder);  // before a model is pulled, and though a server loads it later
    }
    if (flags.chat_template) {
        options.chat_template = read_text_file(*flags.chat_template);
        if (options.chat_template.empty()) throw Error(ErrorCode::InvalidInput, *flags.chat_template + " is empty");
    }
    return options;
}

std::unique_ptr<Service> open_service(const ModelFlags& flags, std::size_t spare_slots) {
    ServiceOptions options = service_options_of(flags);
    options.engine.spare_slots = spare_slots;
    return surefoot::open_service(std::move(options)).service;
}

std::vector<std::string> choices_of(std::string_view list) {
    std::vector<std::string> choices;
    for (const std::string_view piece : split(list, ',')) {
        if (trim(piece).empty()) throw Error::at("--choice", "needs words between its commas, as in yes,no");
        choices.emplace_back(trim(piece));
    }
    return choices;
}

double real_of(const std::string& flag, const std::string& text) {
    char* end = nullptr;
    const double value = std::strtod(text.c_str(), &end);
    if (text.empty() || *end != '\0') throw Error::at(flag, fmt::format("needs a number, not \"{}\"", text));
    return value;
}

std::uint64_t size_of(const std::string& flag, const std::string& text) {
    char* end = nullptr;
    const double count = std::strtod(text.c_str(), &end);
    std::string unit = lower_case(trim(end));
    if (unit.ends_with('b')) unit.pop_back();
    const bool binary = unit.size() == 2 && unit.back() == 'i';
    if (binary) unit.pop_back();
    constexpr std::array<std::string_view, 5> units{"", "k", "m", "g", "t"};
    const auto* power = std::ranges::find(units, unit);
    const double bytes = count * std::pow(binary ? 1024 : 1000, power - units.begin());
    if (power == units.end() || !(bytes >= 1 && bytes < 1e18))
        throw Error::at(flag, fmt::format("needs a size such as 6GB or 512MiB, not \"{}\"", text));
    return static_cast<std::uint64_t>(bytes);
}

Number number_of(const std::string& flag, const std::string& text) {
    if (const auto exact = integer_in<std::uint64_t>(text)) return *exact;
    if (const auto exact = integer_in<std::int64_t>(text)) return *exact;
    return real_of(flag, text);
}

LogitBias bias_of(const RequestFlags& flags) {
    LogitBias bias;
    for (const std::string& term : flags.logit_bias) {
        const std::size_t equals = term.find('=');
        const std::optional<Token> token = integer_in<Token>(term.substr(0, equals));
        if (equals == std::string::npos || !token) throw Error::at("--logit-bias", "needs ID=BIAS, as in 15043=-100");
        std::erase_if(bias.terms, [&](const auto& earlier) { return earlier.first == *token; });
        bias.terms.emplace_back(*token, static_cast<float>(real_of("--logit-bias", term.substr(equals + 1))));
    }
    return bias;
}

ChatRequest chat_request_of(const RequestFlags& flags) {
    ChatRequest request;
    GenerationOptions& options = request.options;
    options.max_tokens = default_max_tokens;
    for (const auto& [flag, field, values] : flags.numbers) {
        if (values.empty()) continue;
        if (field == "reasoning_budget") {
            request.thinking.set_budget(real_of(flag, values.back()), flag);
        } else {
            set_number(options, field, number_of(flag, values.back()), flag);
        }
    }
    for (const auto& [field, value, given] : flags.switches) {
        if (given) options.*std::ranges::find(switch_options, field, &SwitchOption::name)->member = value;
    }
    options.sampling.bias = bias_of(flags);
    options.stop = flags.stop;
    options.adapter = flags.adapter.value_or("");
    options.constraint = constraint_of(flags);
    if (flags.system) request.messages.push_back(Message::of(Role::System, *flags.system));
    return request;
}

Json extraction_body_of(const RequestFlags& flags, const ChatRequest& request) {
    // The defaults are spelled out, since a server may have others.
    Json body{{"schema", std::get<SchemaRule>(request.options.constraint.value().rule).schema},
              {"temperature", 0},
              {"max_tokens", default_max_tokens}};
    for (const auto& [flag, field, values] : flags.numbers) {
        if (!values.empty())
            body[field] = std::visit([](auto value) { return Json(value); }, number_of(flag, values.back()));
    }
    for (const auto& [field, value, given] : flags.switches) {
        if (given) body[field] = value;
    }
    for (const auto& [token, bias] : request.options.sampling.bias.terms)
        body["logit_bias"][std::to_string(token)] = std::max(bias, std::numeric_limits<float>::lowest());
    if (flags.adapter) body["adapter"] = *flags.adapter;
    if (flags.system) body["system"] = *flags.system;
    return body;
}

Message user_message(const std::vector<std::string>& images, const std::string& text) {
    Message message;
    for (const std::string& file : images) {
        const ImagePart image{read_image_file(file), file};
        const Image must_be_one(image.bytes, file);
        message.parts.emplace_back(image);
    }
    message.parts.emplace_back(TextPart{text});
    return message;
}

ChatRequest interactive_request_of(const RequestFlags& flags) {
    ChatRequest request = chat_request_of(flags);
    // A program that reads JSON gets it only once it has been validated.
    request.options.stream = !flags.wants_json() || isatty(STDOUT_FILENO) != 0;
    return request;
}

}  // namespace surefoot::cli
