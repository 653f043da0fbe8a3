#include "agent/transcript.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "base/base64.h"
#include "base/error.h"
#include "base/text.h"
#include "base/utf8.h"

namespace surefoot::agent {
namespace {

constexpr std::array<std::string_view, 8> status_names{"ran",     "lost",     "denied",  "vetoed",
                                                       "invalid", "repeated", "skipped", "unknown"};

Status status_named(const std::string& name) {
    const auto* found = std::ranges::find(status_names, name);
    if (found == status_names.end()) throw Error(ErrorCode::InvalidInput, "no result has the status " + name);
    return static_cast<Status>(found - status_names.begin());
}

std::string shown_result(const Call& call) {
    if (call.shown_bytes == std::size_t{0}) return "[removed to save room]";
    const std::string text = call.shown_bytes ? clip(call.result.text, *call.shown_bytes) : call.result.text;
    if (call.result.is_error) return "Error: " + text;
    return text.empty() ? "[no output]" : text;
}

void append_messages(const Turn& turn, Messages& messages) {
    Message message{turn.kind == Turn::Kind::Reply ? Role::Assistant : Role::User};
    if (!turn.reasoning.empty()) message.parts.emplace_back(ReasoningPart{turn.reasoning});
    message.parts.emplace_back(TextPart{turn.content});
    for (const Call& call : turn.calls) message.parts.emplace_back(CallPart{call.id, call.name, call.arguments});
    messages.push_back(std::move(message));
    for (const Call& call : turn.calls) {
        if (!call.status) continue;
        messages.push_back({Role::Tool, {ResultPart{call.id, shown_result(call)}}});
        for (const ResultImage& image : call.shown_bytes ? std::vector<ResultImage>{} : call.result.images) {
            messages.back().parts.emplace_back(ImagePart{
                std::make_shared<const std::string>(from_base64(image.base64).value_or("")), "a tool's image"});
        }
    }
}

Review review_from(const Json& data) {
    Review review{.revisions = data.at("revisions")};
    for (const Json& fault : data.at("faults")) review.faults.push_back({fault.at("rule"), fault.at("reason")});
    return review;
}

}  // namespace

std::string_view name_of(Status status) { return status_names.at(static_cast<std::size_t>(status)); }

std::string Review::complaints() const {
    std::string lines;
    for (const auto& [rule, reason] : faults)
        lines += fmt::format("{}- {} ({})", lines.empty() ? "" : "\n", rule, reason);
    return lines;
}

Json json_of(const Review& review) {
    Json data{{"passed", review.passed()}, {"revisions", review.revisions}, {"faults", Json::array()}};
    for (const auto& [rule, reason] : review.faults) data["faults"].push_back({{"rule", rule}, {"reason", reason}});
    return data;
}

Entry message_entry(const Turn& turn) {
    Json data{{"role", turn.kind == Turn::Kind::Reply ? "assistant" : "user"}, {"content", turn.content}};
    if (turn.kind == Turn::Kind::Feedback) data["feedback"] = true;
    if (!turn.reasoning.empty()) data["reasoning"] = turn.reasoning;
    for (const Call& call : turn.calls)
        data["calls"].push_back({{"id", call.id}, {"name", call.name}, {"arguments", call.arguments}});
    return {"message", std::move(data)};
}

Entry result_entry(const Call& call, Status status, const Result& result) {
    Json data{{"call", call.id},
              {"name", call.name},
              {"status", name_of(status)},
              {"result", result.text},
              {"is_error", result.is_error}};
    for (const ResultImage& image : result.images) data["images"].push_back(image.base64);
    return {"result", std::move(data)};
}

void Transcript::apply(const Entry& entry) {
    const Json& data = entry.data;
    if (entry.kind == "settings") settings_ = data;
    if (entry.kind == "message") add_turn(data);
    if (entry.kind == "call") call(data.at("call")).started = true;
    if (entry.kind == "compaction") compact(data);
    if (entry.kind == "result") {
        Call& answered = call(data.at("call"));
        answered.status = status_named(data.at("status"));
        answered.result = {data.at("result"), data.at("is_error")};
        for (const Json& image : data.value("images", Json::array())) answered.result.images.push_back({image});
    }
    if (entry.kind == "review") {
        review_ = review_from(data);
        reviewed_ = true;
    }
    closed_ = entry.kind == "outcome";
}

void Transcript::add_turn(const Json& data) {
    Turn turn{.content = data.at("content"), .reasoning = data.value("reasoning", "")};
    if (data.at("role") == "user") turn.kind = data.contains("feedback") ? Turn::Kind::Feedback : Turn::Kind::Task;
    for (const Json& each : data.value("calls", Json::array()))
        turn.calls.push_back({.id = each.at("id"), .name = each.at("name"), .arguments = each.at("arguments")});
    if (turn.kind == Turn::Kind::Task) {
        task_ = turns_.size();
        review_.reset();
    }
    reviewed_ = false;
    turns_.push_back(std::move(turn));
}

void Transcript::compact(const Json& data) {
    for (const Json& cut : data.value("results", Json::array()))
        call(cut.at("call")).shown_bytes = cut.at("bytes").get<std::size_t>();
    if (!data.contains("summary")) return;
    summary_ = data.at("summary");
    first_shown_ = std::min(data.at("messages").get<std::size_t>(), turns_.size());
    kept_tasks_ = data.at("tasks").get<std::vector<std::size_t>>();
}

Call& Transcript::call(const std::string& id) {
    for (auto turn = turns_.rbegin(); turn != turns_.rend(); ++turn) {
        const auto found = std::ranges::find(turn->calls, id, &Call::id);
        if (found != turn->calls.end()) return *found;
    }
    throw Error(ErrorCode::InvalidInput, "no message has the call " + id);
}

bool Transcript::is_answer(std::size_t turn) const {
    const bool refused = turn + 1 < turns_.size() && turns_[turn + 1].kind == Turn::Kind::Feedback;
    return turns_.at(turn).kind == Turn::Kind::Reply && turns_[turn].calls.empty() && !refused;
}

std::string Transcript::opening() const {
    std::string text;
    for (const std::size_t task : kept_tasks_)
        text += fmt::format("{}{}\n\n", text.empty() ? "" : "Later I asked: ", turns_.at(task).content);
    return text + "A summary of the work so far:\n" + summary_;
}

Messages Transcript::messages(std::size_t end) const {
    Messages messages;
    if (first_shown_ > 0) messages.push_back(Message::of(Role::User, opening()));
    for (std::size_t i = first_shown_; i < end; ++i) append_messages(turns_.at(i), messages);
    return messages;
}

std::string clip(std::string_view text, std::size_t bytes) {
    std::string whole = to_valid_utf8(text);
    if (whole.size() <= bytes) return whole;
    const auto note = [](std::size_t missing) { return fmt::format("\n[{} bytes left out]\n", missing); };
    const std::size_t kept = bytes - std::min(bytes, note(whole.size()).size());
    std::size_t head = kept - kept / 4;
    std::size_t tail = whole.size() - kept / 4;
    while (head > 0 && continues_character(whole[head])) --head;
    while (tail < whole.size() && continues_character(whole[tail])) ++tail;
    return whole.substr(0, head) + note(tail - head) + whole.substr(tail);
}

}  // namespace surefoot::agent
