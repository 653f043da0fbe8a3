#include "protocol/ollama_request.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "base/limits.h"
#include "base/text.h"
#include "protocol/conversation.h"
#include "protocol/images.h"
#include "protocol/openai_request.h"
#include "protocol/options.h"

namespace surefoot::ollama {
namespace {

// Clients in Go and Java send the fields that they do not use as "" or [].
bool is_set(const Json* value) { return value != nullptr && !value->empty() && *value != ""; }

void refuse_if_set(Fields& fields, std::string_view name, std::string_view cure) {
    if (!is_set(fields.find(name))) return;
    // As plain text, or the server would word `context` as its own setting of that name.
    const std::string path = fields.path_of(name);
    throw Error(ErrorCode::Unsupported, fmt::format("{} is not supported; {}", path, cure), path);
}

// As in Ollama, the images come before the text.
Message message_with_images(Fields& fields, Role role, std::string text) {
    Message message{role};
    for (const std::string& image :
         is_set(fields.find("images")) ? fields.texts("images", limits::images) : std::vector<std::string>())
        message.parts.emplace_back(
            image_at(image, fmt::format("{}[{}]", fields.path_of("images"), message.parts.size())));
    message.parts.emplace_back(TextPart{std::move(text)});
    return message;
}

// The calls of the assistant's last turn that have no result yet. Most of Ollama's clients keep no ids, and say at most
// which tool a result is from.
class OpenCalls {
public:
    CallPart add(Fields& given) {
        if (calls_.size() == limits::tools)
            throw Error::at(given.path(), fmt::format("is past the limit of {} calls in a turn", limits::tools),
                            ErrorCode::TooLarge);
        Fields function = given.required_object("function");
        CallPart call{given.text("id").value_or(""), function.required_text("name"),
                      arguments_in(function, "arguments")};
        if (call.id.empty()) call.id = fmt::format("call_{}", unnamed_++);
        calls_.push_back({.id = call.id, .name = call.name});
        return call;
    }

    // Returns the id of the call that a result answers.
    std::string answer(const std::string& id, const std::string& tool) {
        auto call = id.empty() ? calls_.end() : std::ranges::find(calls_, id, &CallPart::id);
        if (call == calls_.end()) call = std::ranges::find(calls_, tool, &CallPart::name);
        if (call == calls_.end()) call = calls_.begin();
        if (call == calls_.end()) return id;
        std::string found = std::move(call->id);
        calls_.erase(call);
        return found;
    }

    void clear() { calls_.clear(); }

private:
    std::vector<CallPart> calls_;
    std::size_t unnamed_ = 0;
};

Role role_of(Fields& message) {
    const std::string name = lower_case(message.required_text("role"));
    if (name == "tool") return Role::Tool;
    if (const std::optional<Role> role = speaker_named(name)) return *role;
    throw message.error("role", "must be system, user, assistant or tool");
}

Messages read_messages(Fields& request) {
    Messages messages;
    OpenCalls open;
    for (Fields& given : request.objects("messages", limits::messages)) {
        const Role role = role_of(given);
        Message message = message_with_images(given, role, given.text("content").value_or(""));
        if (role == Role::Assistant) {
            if (const std::string thought = given.text("thinking").value_or(""); !thought.empty())
                message.parts.emplace_back(ReasoningPart{thought});
            // Some clients give each call of one reply a message of its own.
            if (messages.empty() || messages.back().role != role) open.clear();
            for (Fields& call : given.objects("tool_calls", limits::tools)) message.parts.emplace_back(open.add(call));
        } else if (role == Role::Tool) {
            const std::string tool = given.text("tool_name").value_or(given.text("name").value_or(""));
            message.parts = as_result(open.answer(given.text("tool_call_id").value_or(""), tool), message.parts);
        }
        messages.push_back(std::move(message));
    }
    return messages;
}

// Ollama took these from OpenAI's chat.
ChatRequest with_openai_fields(Endpoint endpoint, Fields& fields, ChatRequest request, UnknownFields* unknown) {
    std::vector<const char*> names{"logprobs", "top_logprobs"};
    if (endpoint == Endpoint::Chat) names.insert(names.end(), {"tools", "tool_choice", "parallel_tool_calls"});
    Json body = Json::object();
    for (const char* name : names) {
        if (const Json* value = fields.find(name)) body[name] = *value;
    }
    openai::ResponseOptions unused;
    return openai::read_chat(body, std::move(request), unused, unknown);
}

void read_format(Fields& fields, GenerationOptions& options) {
    const Json* format = fields.find("format");
    if (format == nullptr || *format == "") return;
    if (*format != "json" && !format->is_object()) throw fields.error("format", "must be \"json\" or a JSON schema");
    add_constraint(options, *format == "json" ? Constraint::any_object("format") : schema_at(*format, "format"));
}

void read_generation(Fields& fields, GenerationOptions& options) {
    fields.ignore({"model"});
    read_options(fields, options);
    if (std::optional<Fields> given = fields.object("options")) {
        std::optional<Constraint> outer = std::exchange(options.constraint, std::nullopt);
        read_options(*given, options);
        if (outer) add_constraint(options, std::move(*outer));
        // -1 is without end, and -2 until the context is full.
        if (const auto most = given->integer("num_predict", -2, most_count))
            options.max_tokens = *most > 0 ? std::optional(static_cast<std::size_t>(*most)) : std::nullopt;
        given->refuse_others();
    }
    read_format(fields, options);
    options.stream = fields.flag("stream").value_or(true);
    // A prompt that does not fit is refused, and an answer ends with the context, so only false is honoured.
    for (const char* name : {"truncate", "shift"}) {
        if (fields.json().value(name, Json()) == false) fields.ignore({name});
    }
}

void read_think(Fields& fields, Thinking& thinking) {
    const Json* think = fields.find("think");
    if (think == nullptr) return;
    if (think->is_string()) return thinking.set_effort(think->get_ref<const std::string&>(), "think");
    thinking.enabled = fields.flag("think");
}

}  // namespace

ChatRequest defaults() {
    ChatRequest request;
    request.options.sampling.sampler = {.temperature = 0.8F, .top_k = 40, .top_p = 0.9F};
    return request;
}

Purpose purpose_of(Endpoint endpoint, const Json& body, UnknownFields* unknown) {
    Fields fields(body, "", unknown);
    const bool asks = endpoint == Endpoint::Chat ? is_set(fields.find("messages"))
                                                 : is_set(fields.find("prompt")) || is_set(fields.find("suffix")) ||
                                                       is_set(fields.find("images"));
    if (asks) return Purpose::Answer;
    fields.ignore({"model", "stream", "options", "format", "tools", "think", "system", "template", "raw"});
    fields.refuse_others();
    // Seconds, or a duration such as "5m".
    const Json time = body.value("keep_alive", Json());
    const bool zero = time == 0 || time == "0" || time == "0s" || time == "0m" || time == "0h";
    return zero ? Purpose::Unload : Purpose::Load;
}

std::variant<ChatRequest, CompletionRequest> read_request(Endpoint endpoint, const Json& body, ChatRequest request,
                                                          UnknownFields* unknown) {
    Fields fields(body, "", unknown);
    request = with_openai_fields(endpoint, fields, std::move(request), unknown);
    read_generation(fields, request.options);
    read_adapter(fields, request.options);
    if (endpoint == Endpoint::Chat) {
        request.messages = read_messages(fields);
        continue_last_answer(request);
    } else {
        refuse_if_set(fields, "suffix", "write the model's fill-in-the-middle tokens in a raw prompt");
        refuse_if_set(fields, "template", "send the finished prompt with raw");
        refuse_if_set(fields, "context", "send the earlier turns to /api/chat");
        std::string prompt = fields.required_text("prompt");
        const std::string system = fields.text("system").value_or("");
        if (fields.flag("raw").value_or(false)) {
            if (!system.empty()) throw fields.error("system", "cannot be combined with raw");
            refuse_if_set(fields, "images", "leave out raw");
            fields.refuse_others();
            return CompletionRequest{{std::move(prompt)}, std::move(request.options)};
        }
        if (!system.empty()) request.messages.push_back(Message::of(Role::System, system));
        request.messages.push_back(message_with_images(fields, Role::User, std::move(prompt)));
    }
    read_think(fields, request.thinking);
    fields.refuse_others();
    return request;
}

}  // namespace surefoot::ollama
