#include "protocol/responses_request.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "base/limits.h"
#include "protocol/openai_request.h"
#include "protocol/options.h"
#include "protocol/responses_input.h"
#include "protocol/responses_writer.h"

namespace surefoot::responses {
namespace {

void refuse_hosted_state(Fields& fields) {
    if (fields.flag("background").value_or(false))
        throw fields.error("background", "is not supported; stream the response instead", ErrorCode::Unsupported);
    if (fields.find("conversation") != nullptr)
        throw fields.error("conversation", "is not supported; use previous_response_id", ErrorCode::Unsupported);
    if (fields.find("prompt") != nullptr)
        throw fields.error("prompt", "is not supported; use instructions and input", ErrorCode::Unsupported);
}

// Returns the format's echo.
Json read_text_format(Fields& fields, GenerationOptions& options) {
    std::optional<Fields> text = fields.object("text");
    std::optional<Fields> format = text ? text->object("format") : std::nullopt;
    if (text) text->refuse_others();
    const std::string type = format ? format->required_text("type") : "text";
    Json echo{{"type", type}};
    if (!format) return echo;
    std::optional<Constraint> constraint;
    if (type == "json_schema") {
        const Json* schema = format->find("schema");
        if (schema == nullptr) throw format->error("schema", "is required");
        constraint = schema_at(*schema, format->path_of("schema"));
        echo.update({{"name", format->text("name").value_or("answer")},
                     {"schema", std::get<SchemaRule>(constraint->rule).schema},
                     {"strict", true}});
        format->ignore({"description", "strict"});
    } else if (type == "json_object") {
        constraint = Constraint::any_object(format->path());
    } else if (type != "text") {
        throw format->error("type", R"(must be "text", "json_object" or "json_schema")");
    }
    format->refuse_others();
    if (constraint && options.constraint) throw two_constraints(*options.constraint, *constraint);
    if (constraint) options.constraint = std::move(constraint);
    return echo;
}

void read_reasoning(Fields& fields, Thinking& thinking) {
    read_thinking(fields, thinking);
    std::optional<Fields> reasoning = fields.object("reasoning");
    if (!reasoning) return;
    if (const std::optional<std::string> effort = reasoning->text("effort")) {
        thinking.set_effort(*effort, reasoning->path_of("effort"));
        read_thinking(fields, thinking);  // a budget that is given wins over the effort's
    }
    reasoning->refuse_others();
}

// All else that `include` may name belongs to hosted tools, or is in the response anyway.
std::optional<std::size_t> read_logprobs(Fields& fields) {
    const auto alternatives = static_cast<std::size_t>(
        fields.integer("top_logprobs", 0, static_cast<std::int64_t>(limits::top_logprobs)).value_or(0));
    const bool included = std::ranges::count(fields.texts("include", 64), "message.output_text.logprobs") > 0;
    return included || alternatives > 0 ? std::optional(alternatives) : std::nullopt;
}

// What a response repeats of its request.
Json settings_of(Fields& fields, const ChatRequest& request) {
    const auto given_or = [&](const char* name, const Json& usual) {
        const Json* given = fields.find(name);
        return given != nullptr ? *given : usual;
    };
    const auto rounded = [](float value) { return std::round(static_cast<double>(value) * 1e6) / 1e6; };
    const GenerationOptions& options = request.options;
    const std::optional<Fields> metadata = fields.object("metadata");
    const std::size_t unlimited = std::numeric_limits<std::size_t>::max();
    const std::size_t limit = options.max_tokens.value_or(unlimited);
    return {
        {"background", false},
        {"instructions", given_or("instructions", nullptr)},
        {"max_output_tokens", limit != unlimited ? Json(limit) : Json()},
        {"metadata", metadata ? metadata->json() : Json::object()},
        {"parallel_tool_calls", given_or("parallel_tool_calls", true)},
        {"previous_response_id", given_or("previous_response_id", nullptr)},
        {"reasoning",
         {{"effort", request.thinking.effort.empty() ? Json() : Json(request.thinking.effort)}, {"summary", nullptr}}},
        {"store", given_or("store", true)},
        {"temperature", rounded(options.sampling.sampler.temperature)},
        {"tool_choice", given_or("tool_choice", "auto")},
        {"top_logprobs", options.logprobs.value_or(0)},
        {"top_p", rounded(options.sampling.sampler.top_p)},
        {"truncation", given_or("truncation", "disabled")}};
}

// Leaves out the fewest of the oldest turns that make room, but no system message, and never the last turn.
void drop_oldest_turns(const Service& service, ChatRequest& request) {
    const Messages all = request.messages;
    const std::size_t context = service.engine().context_length();
    const std::size_t room = context - std::min(context / 4, request.options.max_tokens.value_or(context));
    const auto too_long_from = [&](std::size_t first) {
        request.messages.clear();
        for (std::size_t i = 0; i < all.size(); ++i) {
            if (i >= first || all[i].role == Role::System) request.messages.push_back(all[i]);
        }
        return service.prompt_length(request) > room;
    };
    std::vector<std::size_t> turns;
    for (std::size_t i = 0; i < all.size(); ++i) {
        if (all[i].role == Role::User) turns.push_back(i);
    }
    if (!turns.empty()) too_long_from(*std::partition_point(turns.begin(), turns.end() - 1, too_long_from));
}

Exchange start_within_context(Service& service, ChatRequest& request, bool may_truncate, const Hooks& hooks) {
    try {
        return service.start(request, hooks);
    } catch (const Error& error) {
        if (error.code() != ErrorCode::ContextOverflow || !may_truncate) throw;
    }
    drop_oldest_turns(service, request);
    return service.start(request, hooks);
}

// What src/chat calls the messages.
Error about_input(const Error& error) {
    return {error.code(), error.message().worded({{"messages", "input"}}),
            error.param() == "messages" ? "input" : error.param(), error.overflow()};
}

}  // namespace

WireExchange start(Service& service, const Json& body, Store& store, ChatRequest defaults, const Hooks& hooks,
                   UnknownFields* unknown) {
    ChatRequest request = std::move(defaults);
    GenerationOptions& options = request.options;
    Fields fields(body, "", unknown);
    refuse_hosted_state(fields);
    openai::read_shared_fields(fields, options);
    read_number(fields, "max_output_tokens", "max_tokens", options);
    options.logprobs = read_logprobs(fields);
    const Json format = read_text_format(fields, options);
    read_reasoning(fields, request.thinking);
    if (const std::optional<Fields> given = fields.object("chat_template_kwargs"))
        request.template_variables = given->json();
    const std::string truncation = fields.text("truncation").value_or("disabled");
    if (truncation != "auto" && truncation != "disabled")
        throw fields.error("truncation", R"(must be "auto" or "disabled")");

    Toolbox tools;
    tools.add_from(fields, unknown);
    Messages input = read_input(fields, store, tools, unknown);
    request.tool_choice = tools.read_choice(fields);
    request.tools = std::move(tools.definitions);
    if (const std::string instructions = fields.text("instructions").value_or(""); !instructions.empty())
        request.messages.push_back(Message::of(Role::System, instructions));
    request.messages.insert(request.messages.end(), input.begin(), input.end());

    WriterTerms terms{.settings = settings_of(fields, request),
                      .tools = std::move(tools.names),
                      .logprobs = options.logprobs.has_value(),
                      .store = fields.flag("store").value_or(true) ? &store : nullptr,
                      .input = std::move(input)};
    terms.settings.update(
        {{"model", service.name()}, {"text", {{"format", format}}}, {"tools", std::move(tools.echo)}});
    fields.ignore({"stream_options", "max_tool_calls"});  // the second one counts hosted calls
    fields.refuse_others();
    try {
        return {start_within_context(service, request, truncation == "auto", hooks),
                make_writer(std::move(terms), service.engine().vocabulary()), options.stream};
    } catch (const Error& error) {
        throw about_input(error);
    }
}

}  // namespace surefoot::responses
