#include "protocol/responses_input.h"

#include <string>
#include <utility>

#include <fmt/core.h>

#include "base/json.h"
#include "base/limits.h"
#include "protocol/hosted_tools.h"

namespace surefoot::responses {
namespace {

// A string or a list of parts, each of which then has a line of its own.
std::string text_in(Fields& item, const char* name) {
    const Json* content = item.find(name);
    if (content == nullptr) return {};
    if (content->is_string()) return content->get<std::string>();
    if (!content->is_array()) throw item.error(name, "must be a string or an array of text parts");
    std::string text;
    for (Fields& part : item.objects(name, limits::messages)) {
        const std::string type = part.required_text("type");
        if (!type.ends_with("text") && type != "refusal") {
            throw part.error("type", fmt::format("is \"{}\", and only text is supported", type),
                             ErrorCode::Unsupported);
        }
        text.append(text.empty() ? "" : "\n").append(part.required_text(type == "refusal" ? "refusal" : "text"));
    }
    return text;
}

std::string required_text_in(Fields& item, const char* name) {
    if (item.find(name) == nullptr) throw item.error(name, "is required");
    return text_in(item, name);
}

// Clients send items back with fields of their own, so unknown ones are let through here.
class InputReader {
public:
    InputReader(Store& store, Toolbox& tools, UnknownFields* unknown)
        : store_(store), tools_(tools), unknown_(unknown) {}

    void begin_with(const Stored& previous) {
        messages = previous.input;
        for (const std::string& item : previous.items) {
            if (!item.empty()) add_stored(item, "previous_response_id");
        }
    }

    void add(Fields& item) {
        const bool only_id = item.find("role") == nullptr && item.find("id") != nullptr;
        const std::string type = item.text("type").value_or(only_id ? "item_reference" : "message");
        if (type == "message") return add_message(item);
        if (type == "item_reference") return add_reference(item);
        if (type == "reasoning") return add_reasoning(item);
        if (type == "function_call") return add_call(item, item.required_text("arguments"));
        if (type == "custom_tool_call") return add_call(item, dump_spaced({{input_key, item.required_text("input")}}));
        if (type == "function_call_output" || type == "custom_tool_call_output")
            return add_own(Role::Tool, ResultPart{item.text("call_id").value_or(""), required_text_in(item, "output")});
        if (type == "additional_tools") return tools_.add_from(item, unknown_);
        // What a hosted tool did in a conversation that began elsewhere.
        if (type.ends_with("_call") || type == "mcp_list_tools") return openai::leave_out(item, unknown_);
        throw item.error("type", fmt::format("is \"{}\", which is not supported", type), ErrorCode::Unsupported);
    }

    Messages messages;

private:
    void add_own(Role role, Part part) { messages.push_back({.role = role, .parts = {std::move(part)}}); }

    // The items of one reply make one message, as the model wrote it.
    void add_to_reply(Part part) {
        if (messages.empty() || messages.back().role != Role::Assistant)
            return add_own(Role::Assistant, std::move(part));
        messages.back().parts.push_back(std::move(part));
    }

    void add_message(Fields& item) {
        const std::string role = item.required_text("role");
        TextPart part{required_text_in(item, "content")};
        if (role == "assistant") return add_to_reply(std::move(part));
        if (role != "user" && role != "system" && role != "developer")
            throw item.error("role", "must be system, developer, user or assistant");
        add_own(role == "user" ? Role::User : Role::System, std::move(part));
    }

    void add_reasoning(Fields& item) {
        std::string text = text_in(item, "content");
        if (text.empty()) text = text_in(item, "summary");
        if (!text.empty()) add_to_reply(ReasoningPart{std::move(text)});
    }

    void add_call(Fields& item, std::string arguments) {
        add_to_reply(CallPart{item.text("call_id").value_or(""), tool_named_in(item).flat(), std::move(arguments)});
    }

    void add_reference(Fields& item) {
        const std::shared_ptr<const std::string> stored = store_.find_item(item.required_text("id"));
        if (!stored)
            throw item.error("id", "names no item that is stored here; send the item itself", ErrorCode::NotFound);
        referred_bytes_ += stored->size();
        if (referred_bytes_ > limits::body_bytes) {
            throw Error::at("input", fmt::format("refers to items of more than {} MiB", limits::body_bytes >> 20),
                            ErrorCode::TooLarge);
        }
        add_stored(*stored, item.path());
    }

    void add_stored(const std::string& text, const std::string& path) {
        const Json json = parse_json(text, "a stored item");
        Fields item(json, path);
        add(item);
    }

    Store& store_;
    Toolbox& tools_;
    UnknownFields* unknown_;
    std::size_t referred_bytes_ = 0;
};

}  // namespace

Messages read_input(Fields& request, Store& store, Toolbox& tools, UnknownFields* unknown) {
    InputReader reader(store, tools, unknown);
    if (const std::optional<std::string> id = request.text("previous_response_id")) {
        const std::shared_ptr<const Stored> previous = store.find(*id);
        if (!previous) {
            throw request.error("previous_response_id",
                                "names no response that is stored here; send the whole conversation as input");
        }
        reader.begin_with(*previous);
    }
    if (const Json* input = request.find("input"); input != nullptr && input->is_string()) {
        reader.messages.push_back(Message::of(Role::User, input->get<std::string>()));
    } else {
        for (Fields& item : request.objects("input", limits::messages)) reader.add(item);
    }
    if (reader.messages.size() > limits::messages) {
        throw request.error("input", fmt::format("makes a conversation of more than {} messages", limits::messages),
                            ErrorCode::TooLarge);
    }
    return std::move(reader.messages);
}

}  // namespace surefoot::responses
