#include "protocol/anthropic_response.h"

#include <cstdint>
#include <utility>

#include <fmt/core.h>

#include "base/random.h"
#include "protocol/anthropic_messages.h"
#include "protocol/openai_response.h"

namespace surefoot::anthropic {
namespace {

std::string event_of(const char* type, const Json& fields = Json::object()) {
    Json event{{"type", type}};
    event.update(fields);
    return server_sent_event(event, type);
}

// Anthropic's three counts of input add up to the prompt.
Json usage_of(const Usage& usage) {
    return {{"input_tokens", usage.prompt_tokens - usage.cached_tokens},
            {"cache_creation_input_tokens", 0},
            {"cache_read_input_tokens", usage.cached_tokens},
            {"output_tokens", usage.completion_tokens}};
}

const char* stop_reason_of(const Reply::Choice& choice, const Finished& end) {
    if (!choice.complete()) return end.cut == Cut::Context ? "model_context_window_exceeded" : "max_tokens";
    if (!choice.calls.empty()) return "tool_use";
    return end.stop_string.empty() ? "end_turn" : "stop_sequence";
}

Json ending_of(const Reply::Choice& choice) {
    const Finished& end = choice.finished.value();
    Json ending{{"stop_reason", stop_reason_of(choice, end)}, {"stop_sequence", nullptr}};
    if (ending["stop_reason"] == "stop_sequence") ending["stop_sequence"] = end.stop_string;
    openai::add_finish_details(ending, choice);
    return ending;
}

Json text_block(const std::string& text) { return {{"type", "text"}, {"text", text}}; }

Json thinking_block(const std::string& text, const std::string& signature) {
    return {{"type", "thinking"}, {"thinking", text}, {"signature", signature}};
}

Json tool_use_block(const CallPart& call, Json input) {
    return {{"type", "tool_use"}, {"id", call.id}, {"name", call.name}, {"input", std::move(input)}};
}

class MessageWriter final : public ReplyWriter {
public:
    MessageWriter(std::string model, std::size_t prompt_tokens, ResponseOptions options)
        : model_(std::move(model)), prompt_tokens_(prompt_tokens), options_(std::move(options)) {}

    // What the cache holds is not known yet; the counts of message_delta replace these.
    std::string opening() override {
        return event_of("message_start", {{"message", message_with(Json::array(), {.prompt_tokens = prompt_tokens_})}});
    }

    std::string events(const ReplyEvents& events, const Reply& /*reply*/) override {
        for (const ReplyEvent& event : events) std::visit([this](const auto& what) { take(what); }, event.what);
        return std::exchange(out_, {});
    }

    std::string keep_alive() override { return event_of("ping"); }

    std::string closing(const Reply& reply) override {
        end_call();
        if (blocks_ == 0) open(Block::Text, text_block(""));
        close();
        return out_ +
               event_of("message_delta", {{"delta", ending_of(reply.first())}, {"usage", usage_of(reply.usage())}}) +
               event_of("message_stop");
    }

    std::string failure(const Error& error, const Reply& /*reply*/) override {
        return server_sent_event(error_json(error.code() == ErrorCode::Busy ? 503 : 500, error), "error");
    }

    Json whole(const Reply& reply) override {
        const Reply::Choice& choice = reply.first();
        Json content = Json::array();
        if (!choice.reasoning.empty()) {
            content.push_back(
                thinking_block(options_.omit_thinking ? "" : choice.reasoning, signature_of(choice.reasoning)));
        }
        if (!choice.text.empty()) content.push_back(text_block(choice.text));
        for (const CallPart& call : choice.calls)
            content.push_back(tool_use_block(call, parse_json(call.arguments, "the call's input")));
        if (content.empty()) content.push_back(text_block(""));
        Json message = message_with(std::move(content), reply.usage());
        message.update(ending_of(choice));
        return message;
    }

private:
    enum class Block : std::uint8_t { None, Thinking, Text, ToolUse };

    void take(const ReasoningDelta& more) {
        if (block_ != Block::Thinking) open(Block::Thinking, thinking_block("", ""));
        thought_ += more.text;
        if (!options_.omit_thinking) add("thinking_delta", "thinking", more.text);
    }

    void take(const TextDelta& more) {
        // The end of a call and the text after it can come in one step, and the text is then reported first.
        if (block_ == Block::ToolUse) {
            after_call_ += more.text;
            return;
        }
        if (block_ != Block::Text) open(Block::Text, text_block(""));
        add("text_delta", "text", more.text);
    }

    // Clients run the blocks that they get, so by default a call has none until it is whole and valid.
    void take(const CallStart& start) {
        end_call();
        call_ = {.id = start.id, .name = start.name};
        if (options_.eager_tools.contains(start.name)) open(Block::ToolUse, tool_use_block(call_, Json::object()));
    }

    void take(const ArgumentsDelta& more) {
        call_.arguments += more.text;
        if (block_ == Block::ToolUse) add("input_json_delta", "partial_json", more.text);
    }

    void take(const CallEnd& /*end*/) {
        if (block_ != Block::ToolUse) {
            open(Block::ToolUse, tool_use_block(call_, Json::object()));
            add("input_json_delta", "partial_json", call_.arguments);
        }
        end_call();
    }

    void take(const TokensDelta& /*tokens*/) {}
    void take(const Finished& /*end*/) {}

    void end_call() {
        if (block_ == Block::ToolUse) close();
        if (!after_call_.empty()) take(TextDelta{std::exchange(after_call_, {})});
    }

    void open(Block kind, const Json& block) {
        close();
        block_ = kind;
        out_ += event_of("content_block_start", {{"index", blocks_++}, {"content_block", block}});
    }

    void add(const char* type, const char* field, const std::string& text) {
        out_ += event_of("content_block_delta", {{"index", blocks_ - 1}, {"delta", {{"type", type}, {field, text}}}});
    }

    void close() {
        if (block_ == Block::Thinking) add("signature_delta", "signature", signature_of(std::exchange(thought_, {})));
        if (block_ != Block::None) out_ += event_of("content_block_stop", {{"index", blocks_ - 1}});
        block_ = Block::None;
    }

    std::string signature_of(const std::string& thought) const {
        return std::string(signature_mark) + (options_.omit_thinking ? thought : "");
    }

    Json message_with(Json content, const Usage& usage) const {
        return {{"id", fmt::format("msg_{:016x}", id_)},
                {"type", "message"},
                {"role", "assistant"},
                {"model", model_},
                {"content", std::move(content)},
                {"stop_reason", nullptr},
                {"stop_sequence", nullptr},
                {"usage", usage_of(usage)}};
    }

    std::string model_;
    std::size_t prompt_tokens_;
    ResponseOptions options_;
    std::uint64_t id_ = random_bits();

    std::string out_;  // events that have not been handed over
    Block block_ = Block::None;
    std::size_t blocks_ = 0;
    std::string thought_;
    CallPart call_;
    std::string after_call_;
};

const char* error_type_of(int status) {
    switch (status) {
        case 401: return "authentication_error";
        case 403: return "permission_error";
        case 404: return "not_found_error";
        case 429: return "rate_limit_error";
        case 503: return "overloaded_error";
        default: return status >= 500 ? "api_error" : "invalid_request_error";
    }
}

}  // namespace

std::unique_ptr<ReplyWriter> message_writer(std::string model, std::size_t prompt_tokens, ResponseOptions options) {
    return std::make_unique<MessageWriter>(std::move(model), prompt_tokens, std::move(options));
}

Json error_json(int status, const Error& error) {
    Wording wording{{"stop", "stop_sequences"}, {"continue_final_message", "a prefill"}};
    if (const std::string& path = error.param(); path.starts_with("tools[") && path.ends_with("].parameters"))
        wording[path] = path.substr(0, path.rfind('.')) + ".input_schema";
    std::string message = error.worded(wording).what();
    // Clients look for these words, and read from the numbers how much to compact.
    if (const std::optional<Overflow>& overflow = error.overflow()) {
        message = fmt::format("prompt is too long: {} tokens > {} maximum ({})", overflow->prompt_tokens,
                              overflow->context_tokens - 1, message);
    }
    return {{"type", "error"}, {"error", {{"type", error_type_of(status)}, {"message", message}}}};
}

}  // namespace surefoot::anthropic
