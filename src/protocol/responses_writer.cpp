#include "protocol/responses_writer.h"

#include <algorithm>
#include <ctime>
#include <optional>
#include <utility>
#include <vector>

#include "base/text.h"
#include "protocol/openai_response.h"

namespace surefoot::responses {
namespace {

// Takes a custom tool's input out of the arguments of its function, as they stream.
class InputDecoder {
public:
    std::string push(std::string_view more) {
        pending_ += more;
        if (!begun_) {
            const std::size_t quote = pending_.find('"', pending_.find(':'));
            if (quote == std::string::npos) return {};
            pending_.erase(0, quote + 1);
            begun_ = true;
        }
        std::size_t whole = 0;
        while (whole < pending_.size() && pending_[whole] != '"' && whole + size_at(whole) <= pending_.size())
            whole += size_at(whole);
        const Json text = parse_json('"' + pending_.substr(0, whole) + '"', "a tool's input");
        pending_.erase(0, whole);
        return text.get<std::string>();
    }

private:
    // Of a byte or an escape. A pair of surrogates is one escape.
    std::size_t size_at(std::size_t at) const {
        const std::string start = lower_case(std::string_view(pending_).substr(at, 4));
        if (start[0] != '\\') return 1;
        if (!start.starts_with("\\u")) return 2;
        return start >= "\\ud8" && start <= "\\udb" ? 12 : 6;
    }

    std::string pending_;
    bool begun_ = false;
};

// A reply's tokens also spell its markup and calls. This finds those behind each piece of its reasoning and its text.
class TokenTrail {
public:
    explicit TokenTrail(std::shared_ptr<const Vocabulary> vocabulary) : vocabulary_(std::move(vocabulary)) {}

    const Vocabulary& vocabulary() const { return *vocabulary_; }

    void follow(const std::vector<Generated>& tokens) {
        for (std::size_t i = tokens_.size(); i < tokens.size(); ++i) {
            tokens_.push_back(tokens[i]);
            starts_.push_back(spelled_.size());
            spelled_ += vocabulary_->piece(tokens[i].token);
        }
    }

    // Each token is given once.
    std::vector<Generated> take(std::string_view text) {
        const std::size_t begin = spelled_.find(text, read_);
        if (begin == std::string::npos || text.empty()) return {};
        read_ = begin + text.size();
        while (next_ + 1 < starts_.size() && starts_[next_ + 1] <= begin) ++next_;
        std::vector<Generated> taken;
        for (; next_ < starts_.size() && starts_[next_] < read_; ++next_) taken.push_back(tokens_[next_]);
        return taken;
    }

private:
    std::shared_ptr<const Vocabulary> vocabulary_;
    std::vector<Generated> tokens_;
    std::vector<std::size_t> starts_;
    std::string spelled_;
    std::size_t read_ = 0;
    std::size_t next_ = 0;
};

struct ItemKind {
    const char* type;
    const char* id_prefix;
    const char* event;  // before ".delta" and ".done"
    const char* field;  // that holds the text, in the item or its part and in the last event
    const char* part;   // the type of its one part, or null for a call
};
constexpr ItemKind reasoning_item{"reasoning", "rs", "response.reasoning_text", "text", "reasoning_text"};
constexpr ItemKind message_item{"message", "msg", "response.output_text", "text", "output_text"};
constexpr ItemKind function_item{"function_call", "fc", "response.function_call_arguments", "arguments", nullptr};
constexpr ItemKind custom_item{"custom_tool_call", "ctc", "response.custom_tool_call_input", "input", nullptr};

// One item is open at a time. A call that was cut short is never done, and no part of the output, since clients run
// whatever calls they get.
class ItemWriter final : public ReplyWriter {
public:
    ItemWriter(WriterTerms terms, std::shared_ptr<const Vocabulary> vocabulary)
        : terms_(std::move(terms)), trail_(std::move(vocabulary)) {}

    std::string opening() override {
        streams_ = true;
        emit("response.created", {{"response", response("in_progress")}});
        return keep_alive();
    }

    std::string events(const ReplyEvents& events, const Reply& reply) override {
        trail_.follow(reply.first().tokens);
        for (const ReplyEvent& event : events) {
            if (const auto* more = event.as<ReasoningDelta>()) add_text(reasoning_item, more->text);
            if (const auto* more = event.as<TextDelta>()) add_text(message_item, more->text);
            if (const auto* call = event.as<CallStart>()) start_call(call->id, call->name);
            if (const auto* more = event.as<ArgumentsDelta>()) add_arguments(more->text);
            if (event.as<CallEnd>() != nullptr) end_call();
        }
        return std::exchange(unsent_, {});
    }

    // Codex times the events that it parses, and a comment is none.
    std::string keep_alive() override {
        emit("response.in_progress", {{"response", response("in_progress")}});
        return std::exchange(unsent_, {});
    }

    std::string closing(const Reply& reply) override {
        emit(reply.complete() ? "response.completed" : "response.incomplete", {{"response", finish(reply)}});
        return std::exchange(unsent_, {});
    }

    std::string failure(const Error& error, const Reply& /*reply*/) override {
        close("incomplete");
        Json details = openai::error_json(error);
        details.erase("type");
        emit("error", details);
        // A response knows only a few codes.
        if (error.code() != ErrorCode::ContextOverflow) details["code"] = "server_error";
        Json failed = response("failed");
        failed["error"] = std::move(details);
        store(failed);
        emit("response.failed", {{"response", std::move(failed)}});
        return std::exchange(unsent_, {});
    }

    Json whole(const Reply& reply) override {
        const Reply::Choice& choice = reply.first();
        trail_.follow(choice.tokens);
        add_text(reasoning_item, choice.reasoning);
        add_text(message_item, choice.text);
        for (const CallPart& call : choice.calls) {
            start_call(call.id, call.name);
            add_arguments(call.arguments);
            end_call();
        }
        return finish(reply);
    }

private:
    struct Open {
        const ItemKind* kind = nullptr;
        Json item;
        std::string text;
        Json logprobs = Json::array();
        InputDecoder decoder;
    };

    void emit(const std::string& type, const Json& fields) {
        if (!streams_) return;
        Json event{{"type", type}, {"sequence_number", sequence_number_++}};
        event.update(fields);
        unsent_ += server_sent_event(event, type);
    }

    void emit_item(const char* type) { emit(type, {{"output_index", items_.size() - 1}, {"item", open_.item}}); }

    void emit_inside(const std::string& type, Json fields) {
        fields.update({{"item_id", open_.item["id"]}, {"output_index", items_.size() - 1}});
        if (open_.kind->part != nullptr) fields["content_index"] = 0;
        emit(type, fields);
    }

    // An event has no bytes in its log-probabilities.
    void emit_text(const char* stage, const char* field, const std::string& text, Json logprobs) {
        Json fields{{field, text}};
        for (Json& entry : logprobs) {
            entry.erase("bytes");
            for (Json& other : entry["top_logprobs"]) other.erase("bytes");
        }
        if (open_.kind == &message_item) fields["logprobs"] = std::move(logprobs);
        emit_inside(std::string(open_.kind->event) + stage, std::move(fields));
    }

    Json part() const {
        Json result{{"type", open_.kind->part}, {"text", open_.text}};
        if (open_.kind == &message_item) result.update({{"annotations", Json::array()}, {"logprobs", open_.logprobs}});
        return result;
    }

    bool in_call() const { return open_.kind != nullptr && open_.kind->part == nullptr; }

    void begin(const ItemKind& kind, const Json& fields) {
        close("completed");
        open_.kind = &kind;
        open_.item = {
            {"id", item_id(kind.id_prefix, id_, items_.size())}, {"type", kind.type}, {"status", "in_progress"}};
        open_.item.update(fields);
        items_.emplace_back();
        emit_item("response.output_item.added");
        if (kind.part != nullptr) emit_inside("response.content_part.added", {{"part", part()}});
    }

    void begin_text(const ItemKind& kind) {
        Json fields{{"content", Json::array()}};
        fields.update(&kind == &message_item ? Json{{"role", "assistant"}} : Json{{"summary", Json::array()}});
        begin(kind, fields);
    }

    void add_text(const ItemKind& kind, const std::string& text) {
        if (text.empty()) return;
        // What follows a call can come in the same step as its end, and is reported first.
        if (in_call()) return void(after_call_ += text);
        if (open_.kind != &kind) begin_text(kind);
        const std::vector<Generated> tokens = trail_.take(text);
        Json logprobs = Json::array();
        if (&kind == &reasoning_item) {
            reasoning_tokens_ += tokens.size();
        } else if (terms_.logprobs) {
            for (const Generated& token : tokens) logprobs.push_back(openai::logprob_json(token, trail_.vocabulary()));
        }
        add(text, std::move(logprobs));
    }

    void add(const std::string& text, Json logprobs = Json::array()) {
        open_.text += text;
        for (const Json& entry : logprobs) open_.logprobs.push_back(entry);
        if (!text.empty()) emit_text(".delta", "delta", text, std::move(logprobs));
    }

    void start_call(const std::string& id, const std::string& name) {
        const ToolName& tool = terms_.tools.at(name);
        const ItemKind& kind = tool.custom ? custom_item : function_item;
        Json fields{{"call_id", id}, {"name", tool.name}, {kind.field, ""}};
        if (!tool.space.empty()) fields["namespace"] = tool.space;
        begin(kind, fields);
    }

    void add_arguments(const std::string& text) { add(open_.kind == &custom_item ? open_.decoder.push(text) : text); }

    void end_call() {
        open_.item[open_.kind->field] = open_.text;
        done("completed");
        add_text(message_item, std::exchange(after_call_, {}));
    }

    void close(const char* status) {
        if (open_.kind != nullptr && !in_call()) done(status);
        open_ = {};
    }

    void done(const char* status) {
        emit_text(".done", open_.kind->field, open_.text, open_.logprobs);
        if (open_.kind->part != nullptr) {
            open_.item["content"].push_back(part());
            emit_inside("response.content_part.done", {{"part", part()}});
        }
        open_.item["status"] = status;
        emit_item("response.output_item.done");
        items_.back() = std::move(open_.item);
        open_ = {};
    }

    Json response(const char* status) const {
        Json output = Json::array();
        for (const Json& item : items_) {
            if (!item.is_null()) output.push_back(item);
        }
        Json result{
            {"id", id_},        {"object", "response"}, {"created_at", created_},        {"completed_at", nullptr},
            {"status", status}, {"error", nullptr},     {"incomplete_details", nullptr}, {"output", std::move(output)},
            {"usage", nullptr}};
        result.update(terms_.settings);
        return result;
    }

    Json finish(const Reply& reply) {
        const Reply::Choice& choice = reply.first();
        const char* status = choice.complete() ? "completed" : "incomplete";
        if (choice.complete() && choice.text.empty() && choice.calls.empty()) begin_text(message_item);
        close(status);
        Json result = response(status);
        if (choice.complete()) {
            result["completed_at"] = std::time(nullptr);
        } else {
            result["incomplete_details"] = {{"reason", "max_output_tokens"}};
        }
        const Usage usage = reply.usage();
        result["usage"] = {
            {"input_tokens", usage.prompt_tokens},
            {"input_tokens_details", {{"cached_tokens", usage.cached_tokens}, {"cache_write_tokens", 0}}},
            {"output_tokens", usage.completion_tokens},
            {"output_tokens_details", {{"reasoning_tokens", reasoning_tokens_}}},
            {"total_tokens", usage.prompt_tokens + usage.completion_tokens}};
        openai::add_finish_details(result, choice);
        result["timings"] = openai::timings_json(reply.timings());
        if (choice.finished && choice.finished->reason != Finish::Cancelled) store(result);
        return result;
    }

    void store(const Json& ended) {
        if (terms_.store == nullptr) return;
        Stored stored{.id = id_, .response = dump_compact(ended), .input = std::move(terms_.input)};
        for (const Json& item : items_) stored.items.push_back(item.is_null() ? "" : dump_compact(item));
        terms_.store->add(std::move(stored));
    }

    WriterTerms terms_;
    TokenTrail trail_;
    std::string id_ = new_response_id();
    std::time_t created_ = std::time(nullptr);
    std::vector<Json> items_;  // by their index; null until they are done
    Open open_;
    std::string after_call_;
    std::size_t reasoning_tokens_ = 0;

    bool streams_ = false;
    std::size_t sequence_number_ = 0;
    std::string unsent_;
};

}  // namespace

std::unique_ptr<ReplyWriter> make_writer(WriterTerms terms, std::shared_ptr<const Vocabulary> vocabulary) {
    return std::make_unique<ItemWriter>(std::move(terms), std::move(vocabulary));
}

std::string refusal_as_stream(const Error& error) {
    ItemWriter writer({.settings = Json::object()}, nullptr);
    const std::string opening = writer.opening();
    return opening + writer.failure(error, Reply(1));
}

}  // namespace surefoot::responses
