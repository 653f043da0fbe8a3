#include "protocol/responses_input.h"

#include <string>
#include <utility>

#include <fmt/core.h>

#include "base/json.h"
#include "base/limits.h"
#include "protocol/hosted_tools.h"
#include "protocol/images.h"

namespace surefoot::responses {
namespace {

// A string or a list of parts.
std::vector<Part> parts_in(Fields& item, const char* name) {
    const Json* content = item.find(name);
    if (content == nullptr) throw item.error(name, "is required");
    if (content->is_string()) return {TextPart{content->get<std::string>()}};
    if (!content->is_array()) throw item.error(name, "must be a string or an array of parts");
    std::vector<Part> parts;
    for (Fields& part : item.objects(name, limits::messages)) {
        const std::string type = part.required_text("type");
        if (type == "input_image") {
            parts.emplace_back(image_at(part.text("image_url").value_or(""), part.path_of("image_url")));
        } else if (type.ends_with("text") || type == "refusal") {
            parts.emplace_back(TextPart{part.required_text(type == "refusal" ? "refusal" : "text")});
        } else {
            throw part.error("type", fmt::format("is \"{}\", and only text and images are supported", type),
                             ErrorCode::Unsupported);
        }
    }
    return parts;
}

std::string text_in(Fields& item, const char* name) {
    return item.find(name) == nullptr ? "" : Message{.parts = parts_in(item, name)}.text();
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
            return messages.push_back(
                {Role::Tool, as_result(item.text("call_id").value_or(""), parts_in(item, "output"))});
        if (type == "additional_tools") return tools_.add_from(item, unknown_);
        // What a hosted tool did in a conversation that began elsewhere.
        if (type.ends_with("_call") || type == "mcp_list_tools") return openai::leave_out(item, unknown_);
        throw item.error("type", fmt::format("is \"{}\", which is not supported", type), ErrorCode::Unsupported);
    }

    Messages messages;

private:
    // The items of one reply make one message, as the model wrote it.
    void add_to_reply(Part part) {
        if (messages.empty() || messages.back().role != Role::Assistant) messages.push_back({Role::Assistant});
        messages.back().parts.push_back(std::move(part));
    }

    void add_message(Fields& item) {
        const std::string role = item.required_text("role");
        std::vector<Part> parts = parts_in(item, "content");
        if (role == "assistant") {
            for (Part& part : parts) add_to_reply(std::move(part));
            return;
        }
        if (role != "user" && role != "system" && role != "developer")
            throw item.error("role", "must be system, developer, user or assistant");
        messages.push_back({role == "user" ? Role::User : Role::System, std::move(parts)});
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
