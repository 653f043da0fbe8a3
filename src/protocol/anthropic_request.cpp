#include "protocol/anthropic_request.h"

#include <algorithm>
#include <utility>

#include "base/limits.h"
#include "protocol/anthropic_messages.h"
#include "protocol/conversation.h"
#include "protocol/hosted_tools.h"
#include "protocol/options.h"

namespace surefoot::anthropic {
namespace {

void read_tool_choice(Fields& fields, ToolChoice& choice) {
    std::optional<Fields> given = fields.object("tool_choice");
    if (!given) return;
    const std::string type = given->required_text("type");
    choice.parallel = !given->flag("disable_parallel_tool_use").value_or(false);
    if (type == "tool") {
        choice = {ToolChoice::Mode::Required,
                  std::vector{ToolChoice::Allowed{given->required_text("name"), given->path_of("name")}}, false};
    } else if (type == "any" || type == "none") {
        choice.mode = type == "any" ? ToolChoice::Mode::Required : ToolChoice::Mode::None;
    } else if (type != "auto") {
        throw given->error("type", "must be auto, any, tool or none");
    }
    given->refuse_others();
}

void read_tools(Fields& fields, ChatRequest& request, ResponseOptions& response, UnknownFields* unknown) {
    read_tool_choice(fields, request.tool_choice);
    const auto& demanded = request.tool_choice.allowed;
    std::optional<Fields> hosted;
    for (Fields& given : fields.objects("tools", limits::tools)) {
        // Anthropic's own tools run on its servers, or have a schema that only its models know.
        if (given.text("type").value_or("custom") != "custom" && given.find("input_schema") == nullptr) {
            if (demanded && given.text("name") == demanded->front().name) throw openai::hosted_error(given);
            openai::leave_out(given, unknown);
            hosted = given;
            continue;
        }
        ToolDefinition tool{.name = given.required_text("name"),
                            .description = given.text("description").value_or(""),
                            .path = given.path()};
        if (const Json* schema = given.find("input_schema")) tool.parameters = *schema;
        if (given.flag("eager_input_streaming").value_or(false)) response.eager_tools.insert(tool.name);
        // Every call is held to its schema, and every prefix is cached.
        given.ignore({"strict", "cache_control"});
        given.refuse_others();
        request.tools.push_back(std::move(tool));
    }
    if (hosted && request.tools.empty() && request.tool_choice.mode == ToolChoice::Mode::Required)
        throw openai::hosted_error(*hosted);
}

void read_format(Fields& owner, std::string_view field, GenerationOptions& options) {
    std::optional<Fields> format = owner.object(field);
    if (!format) return;
    if (format->required_text("type") != "json_schema") throw format->error("type", "must be \"json_schema\"");
    const Json* schema = format->find("schema");
    if (schema == nullptr) throw format->error("schema", "is required");
    add_constraint(options, schema_at(*schema, format->path_of("schema")));
    format->refuse_others();
}

void read_thinking_config(Fields& fields, Thinking& thinking, ResponseOptions& response) {
    std::optional<Fields> config = fields.object("thinking");
    const std::string type = config ? config->required_text("type") : "disabled";
    if (type == "disabled") {
        thinking = {.enabled = false};
    } else if (type == "enabled" || type == "adaptive") {
        thinking.enabled = true;
        if (const auto budget = config->integer("budget_tokens", 0, most_count))
            thinking.set_budget(static_cast<double>(*budget), config->path_of("budget_tokens"));
        response.omit_thinking = config->text("display") == "omitted";
    } else {
        throw config->error("type", "must be enabled, adaptive or disabled", ErrorCode::Unsupported);
    }
    if (config) config->refuse_others();
}

}  // namespace

ChatRequest defaults() {
    ChatRequest request;
    request.options.sampling.sampler.temperature = 1;
    return request;
}

ChatRequest read_request(const Json& body, ChatRequest request, ResponseOptions& response, UnknownFields* unknown) {
    Fields fields(body, "", unknown);
    GenerationOptions& options = request.options;
    fields.ignore({"model", "metadata", "service_tier", "cache_control"});
    read_options(fields, options);
    std::ranges::move(fields.texts("stop_sequences", limits::stop_strings), std::back_inserter(options.stop));
    std::erase(options.stop, "");
    options.stream = fields.flag("stream").value_or(false);

    read_format(fields, "output_format", options);
    if (std::optional<Fields> config = fields.object("output_config")) {
        read_format(*config, "format", options);
        if (const auto effort = config->text("effort")) request.thinking.set_effort(*effort, config->path_of("effort"));
        config->refuse_others();
    }
    read_tools(fields, request, response, unknown);
    request.messages = read_messages(fields, request.thinking, unknown);
    read_thinking_config(fields, request.thinking, response);
    continue_last_answer(request);
    fields.refuse_others();
    return request;
}

}  // namespace surefoot::anthropic
