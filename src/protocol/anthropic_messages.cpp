#include "protocol/anthropic_messages.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "base/json.h"
#include "base/limits.h"
#include "base/text.h"
#include "protocol/conversation.h"
#include "protocol/hosted_tools.h"
#include "protocol/images.h"

namespace surefoot::anthropic {
namespace {

// Claude Code starts its system prompt with a line for Anthropic's accounts. It differs from one request to the next,
// and nothing after it would be found in the cache.
std::string_view without_billing_header(std::string_view text) {
    if (!text.starts_with("x-anthropic-billing-header:")) return text;
    return trim_left(text.substr(std::min(text.find('\n'), text.size())));
}

void add_line(std::string& text, std::string_view line) {
    if (!line.empty()) text.append(text.empty() ? "" : "\n").append(line);
}

std::string text_of(Fields& block);

// The field is a string, or blocks of text.
std::string text_in(Fields& owner, std::string_view field) {
    const Json* content = owner.find(field);
    if (content != nullptr && content->is_string()) return content->get<std::string>();
    std::string text;
    for (Fields& block : owner.objects(field, limits::messages)) add_line(text, text_of(block));
    return text;
}

std::string document_text(Fields source) {
    const std::string type = source.required_text("type");
    if (type == "text" || type == "content") return text_in(source, type == "text" ? "data" : "content");
    throw source.error("type", fmt::format("is \"{}\", and only a document of text is supported", type),
                       ErrorCode::Unsupported);
}

std::string text_of(Fields& block) {
    const std::string type = block.required_text("type");
    if (type == "text") return block.required_text("text");
    if (type == "tool_reference") return block.required_text("tool_name");
    if (type != "document" && type != "search_result")
        throw block.error("type", fmt::format("is \"{}\", which is not supported here", type), ErrorCode::Unsupported);

    std::string text = block.text("title").value_or("");
    if (type == "document") {
        add_line(text, block.text("context").value_or(""));
        add_line(text, document_text(block.required_object("source")));
    } else {
        add_line(text, block.required_text("source"));
        add_line(text, text_in(block, "content"));
    }
    block.ignore({"cache_control"});
    block.refuse_others();  // such as citations
    return text;
}

Part part_of(Fields& block) {
    if (block.required_text("type") != "image") return TextPart{text_of(block)};
    Fields source = block.required_object("source");
    if (source.required_text("type") != "base64")
        throw source.error("type", R"(must be "base64"; no URL is fetched and no file is read)",
                           ErrorCode::Unsupported);
    return image_at(source.required_text("data"), block.path());
}

std::vector<Part> result_of(Fields& block) {
    std::vector<Part> content;
    if (const Json* given = block.find("content"); given != nullptr && given->is_string()) {
        content.emplace_back(TextPart{given->get<std::string>()});
    } else {
        for (Fields& inner : block.objects("content", limits::messages)) content.push_back(part_of(inner));
    }
    std::vector<Part> parts = as_result(block.required_text("tool_use_id"), content);
    auto& result = std::get<ResultPart>(parts[0]);
    // Templates have no place for the flag, so the text must say it.
    const bool failed = block.flag("is_error").value_or(false) || block.text("status") == "failed";
    if (failed && !lower_case(result.text.substr(0, 5)).starts_with("error")) result.text.insert(0, "Error: ");
    return parts;
}

ReasoningPart thought_of(Fields& block) {
    const std::string shown = block.text("thinking").value_or("");
    const std::string signature = block.text("signature").value_or("");
    return {shown.empty() && signature.starts_with(signature_mark) ? signature.substr(signature_mark.size()) : shown};
}

// Messages of one role that follow each other are one turn.
void add_part(Messages& messages, Role role, Part part) {
    if (messages.empty() || messages.back().role != role) messages.push_back({role});
    messages.back().parts.push_back(std::move(part));
}

void add_block(Messages& messages, Role role, Fields& block, UnknownFields* unknown) {
    const std::string type = block.required_text("type");
    const auto require_role = [&](Role owner, const char* name) {
        if (role != owner) throw block.error("type", fmt::format("is \"{}\", which only the {} may send", type, name));
    };
    if (type == "tool_result") {
        require_role(Role::User, "user");
        for (Part& part : result_of(block)) add_part(messages, Role::Tool, std::move(part));
    } else if (type == "tool_use") {
        require_role(Role::Assistant, "assistant");
        add_part(messages, role,
                 CallPart{block.required_text("id"), block.required_text("name"), arguments_in(block, "input")});
    } else if (type == "thinking") {
        require_role(Role::Assistant, "assistant");
        if (ReasoningPart thought = thought_of(block); !thought.text.empty())
            add_part(messages, role, std::move(thought));
    } else if (type == "redacted_thinking" || type.ends_with("_tool_use") || type.ends_with("_tool_result")) {
        openai::leave_out(block, unknown);  // only Anthropic's servers can read these
    } else if (type == "tool_addition" && block.required_object("tool").text("type") == "tool_reference") {
        // It names one of `tools`, and the model is shown all of them.
    } else {
        add_part(messages, role, part_of(block));
    }
}

Role role_of(Fields& message) {
    if (const std::optional<Role> role = speaker_named(message.required_text("role"))) return *role;
    throw message.error("role", "must be user, assistant or system");
}

bool read_effort(Fields& message, Thinking& thinking) {
    std::optional<Fields> config = message.object("output_config");
    if (!config) return false;
    const std::optional<std::string> effort = config->text("effort");
    if (effort) thinking.set_effort(*effort, config->path_of("effort"));
    config->refuse_others();
    return effort.has_value();
}

}  // namespace

Messages read_messages(Fields& request, Thinking& thinking, UnknownFields* unknown) {
    Messages messages;
    const std::string system = text_in(request, "system");
    if (const std::string_view text = without_billing_header(system); !text.empty())
        add_part(messages, Role::System, TextPart{std::string(text)});

    std::vector<Fields> given = request.objects("messages", limits::messages);
    if (given.empty()) throw request.error("messages", "must hold at least one message");
    for (Fields& message : given) {
        const Role role = role_of(message);
        const Json* content = message.find("content");
        const bool sets_effort = role == Role::System && read_effort(message, thinking);
        if (content == nullptr ? !sets_effort : !(content->is_string() || content->is_array()))
            throw message.error("content", "must be a string or an array of blocks");
        if (role == Role::User && content->empty()) throw message.error("content", "must hold at least one block");
        if (content != nullptr && content->is_string()) {
            add_part(messages, role, TextPart{content->get<std::string>()});
        } else {
            for (Fields& block : message.objects("content", limits::messages))
                add_block(messages, role, block, unknown);
        }
        // Only these have settings, such as `clear_at`. The others come back with whatever a client keeps in them.
        if (role == Role::System) message.refuse_others();
    }
    return messages;
}

}  // namespace surefoot::anthropic
