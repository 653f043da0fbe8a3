#include "protocol/openai_request.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "base/fields.h"
#include "base/limits.h"
#include "protocol/hosted_tools.h"
#include "protocol/openai_messages.h"
#include "protocol/options.h"

namespace surefoot::openai {
namespace {

constexpr std::size_t completion_tokens = 16;
constexpr auto most_alternatives = static_cast<std::int64_t>(limits::top_logprobs);

void read_common(Fields& fields, GenerationOptions& options, ResponseOptions& response) {
    read_shared_fields(fields, options);
    if (const auto choices = fields.integer("n", 1, limits::choices))
        options.choices = static_cast<std::size_t>(*choices);
    if (std::optional<Fields> stream = fields.object("stream_options"))
        response.include_usage = stream->flag("include_usage").value_or(false);
    response.trace = fields.flag("trace").value_or(false);
    if (const auto alternatives = fields.integer("prompt_logprobs", 0, most_alternatives)) {
        if (options.stream) throw fields.error("prompt_logprobs", "cannot be streamed", ErrorCode::Unsupported);
        options.prompt_logprobs = *alternatives;
        response.prompt_logprobs = true;
    }
}

Fields function_of(Fields& entry) {
    if (is_hosted(entry)) throw hosted_error(entry);
    if (entry.text("type").value_or("function") != "function")
        throw entry.error("type", "must be \"function\"", ErrorCode::Unsupported);
    return entry.required_object("function");
}

ToolDefinition read_tool(Fields& entry) {
    Fields function = function_of(entry);
    ToolDefinition tool{.name = function.required_text("name"),
                        .description = function.text("description").value_or(""),
                        .path = function.path()};
    if (const Json* parameters = function.find("parameters")) tool.parameters = *parameters;
    // Every call is held to its schema, whatever `strict` says.
    function.ignore({"strict"});
    function.refuse_others();
    return tool;
}

ToolChoice::Allowed read_allowed(Fields& entry) {
    Fields function = function_of(entry);
    return {function.required_text("name"), function.path_of("name")};
}

ToolChoice read_tool_choice(Fields& request) {
    if (std::optional<ToolChoice> choice = read_tool_mode(request)) return std::move(*choice);
    Fields named = request.required_object("tool_choice");
    if (named.text("type") != "allowed_tools")
        return {ToolChoice::Mode::Required, std::vector{read_allowed(named)}, false};
    Fields list = named.required_object("allowed_tools");
    return read_allowed_tools(request, list, read_allowed);
}

std::optional<std::size_t> read_chat_logprobs(Fields& fields) {
    const auto alternatives =
        static_cast<std::size_t>(fields.integer("top_logprobs", 0, most_alternatives).value_or(0));
    if (fields.flag("logprobs").value_or(false)) return alternatives;
    if (alternatives > 0) throw fields.error("top_logprobs", "needs logprobs to be true");
    return std::nullopt;
}

std::string read_prediction(Fields& fields) {
    std::optional<Fields> prediction = fields.object("prediction");
    if (!prediction) return {};
    const Json* content = prediction->find("content");
    if (content == nullptr || !content->is_array()) return prediction->required_text("content");
    std::string text;
    for (Fields& part : prediction->objects("content", limits::messages)) text += part.required_text("text");
    return text;
}

void add_messages(Fields& fields, Messages& messages) {
    Messages given = read_messages(fields);
    if (given.empty() || std::ranges::count(given, Role::System, &Message::role) > 0) messages.clear();
    std::ranges::move(given, std::back_inserter(messages));
}

// vLLM's pair of fields, of which one must be true.
bool read_continuation(Fields& fields) {
    const bool continues = fields.flag("continue_final_message").value_or(false);
    if (fields.flag("add_generation_prompt") != continues) return continues;
    if (continues) throw fields.error("add_generation_prompt", "must be false with continue_final_message");
    throw fields.error("add_generation_prompt", "may be false only with continue_final_message",
                       ErrorCode::Unsupported);
}

bool is_token_list(const Json& value) {
    const auto is_token = [](const Json& item) {
        return item.is_number_integer() && item >= 0 && item <= std::numeric_limits<Token>::max();
    };
    return value.is_array() && !value.empty() && std::all_of(value.begin(), value.end(), is_token);
}

std::variant<std::string, Tokens> prompt_in(const Json& value) {
    if (value.is_string()) return value.get<std::string>();
    if (is_token_list(value)) return value.get<Tokens>();
    throw Error::at("prompt", "must be text, token ids, or an array of either");
}

}  // namespace

ChatRequest defaults_for(Endpoint endpoint) {
    ChatRequest request;
    request.options.sampling.sampler.temperature = 1;
    if (endpoint == Endpoint::Completion) request.options.max_tokens = completion_tokens;
    return request;
}

void read_shared_fields(Fields& fields, GenerationOptions& options) {
    fields.ignore({"model", "user", "metadata", "store", "service_tier", "safety_identifier", "prompt_cache_key",
                   "prompt_cache_retention"});
    read_options(fields, options);
    options.use_cache = fields.flag("cache_prompt").value_or(options.use_cache);
    options.stream = fields.flag("stream").value_or(options.stream);
}

std::optional<ToolChoice> read_tool_mode(Fields& request) {
    using Mode = ToolChoice::Mode;
    const bool parallel = request.flag("parallel_tool_calls").value_or(true);
    const Json* choice = request.find("tool_choice");
    if (choice == nullptr || *choice == "auto") return ToolChoice{.parallel = parallel};
    if (*choice == "required") return ToolChoice{.mode = Mode::Required, .parallel = parallel};
    if (*choice == "none") return ToolChoice{.mode = Mode::None};
    if (choice->is_object()) return std::nullopt;
    throw request.error("tool_choice", R"(must be "auto", "none", "required" or an object)");
}

ToolChoice read_allowed_tools(Fields& request, Fields& list,
                              const std::function<ToolChoice::Allowed(Fields&)>& read_one) {
    const std::string mode = list.required_text("mode");
    if (mode != "auto" && mode != "required") throw list.error("mode", R"(must be "auto" or "required")");
    std::vector<Fields> entries = list.objects("tools", limits::tools);
    std::vector<ToolChoice::Allowed> allowed;
    for (Fields& entry : entries) {
        if (!is_hosted(entry)) allowed.push_back(read_one(entry));
    }
    if (mode == "required" && allowed.empty() && !entries.empty()) throw hosted_error(entries[0]);
    return {mode == "auto" ? ToolChoice::Mode::Auto : ToolChoice::Mode::Required, std::move(allowed),
            request.flag("parallel_tool_calls").value_or(true)};
}

ChatRequest read_chat(const Json& body, ChatRequest defaults, ResponseOptions& response, UnknownFields* unknown) {
    ChatRequest request = std::move(defaults);
    Fields fields(body, "", unknown);
    read_common(fields, request.options, response);
    request.options.logprobs = read_chat_logprobs(fields);
    request.options.prediction = read_prediction(fields);
    if (const std::vector<std::string> kinds = fields.texts("modalities", 8);
        !kinds.empty() && kinds != std::vector<std::string>{"text"}) {
        throw fields.error("modalities", "may only be [\"text\"]", ErrorCode::Unsupported);
    }
    request.tool_choice = read_tool_choice(fields);
    for (Fields& entry : own_tools(fields, unknown)) request.tools.push_back(read_tool(entry));
    add_messages(fields, request.messages);
    request.continue_final_message = read_continuation(fields);
    read_thinking(fields, request.thinking);
    if (const std::optional<Fields> given = fields.object("chat_template_kwargs"))
        request.template_variables = given->json();
    fields.refuse_others();
    return request;
}

CompletionRequest read_completion(const Json& body, GenerationOptions defaults, ResponseOptions& response,
                                  UnknownFields* unknown) {
    // The one use of zero, which otherwise is out of range.
    if (body.is_object() && body.value("max_tokens", Json()) == 0 && body.value("echo", Json()) == true) {
        Json rest = body;
        rest.erase("max_tokens");
        CompletionRequest request = read_completion(rest, std::move(defaults), response, unknown);
        request.options.max_tokens = 0;
        request.options.prompt_logprobs = request.options.prompt_logprobs.value_or(0);
        return request;
    }
    CompletionRequest request{.options = std::move(defaults)};
    GenerationOptions& options = request.options;
    Fields fields(body, "", unknown);
    read_common(fields, options, response);
    if (const auto alternatives = fields.integer("logprobs", 0, most_alternatives)) options.logprobs = *alternatives;
    response.echo = fields.flag("echo").value_or(false);
    if (response.echo && options.logprobs)
        options.prompt_logprobs = std::max(options.prompt_logprobs, options.logprobs);
    fields.integer("best_of", static_cast<std::int64_t>(options.choices), static_cast<std::int64_t>(options.choices));

    const Json* given = fields.find("prompt");
    if (given != nullptr && given->is_array() && !given->empty() && !is_token_list(*given)) {
        for (const Json& prompt : *given) request.prompts.push_back(prompt_in(prompt));
    } else if (given != nullptr) {
        request.prompts.push_back(prompt_in(*given));
    }
    fields.refuse_others();
    return request;
}

}  // namespace surefoot::openai
