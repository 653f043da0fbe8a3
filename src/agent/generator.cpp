#include "agent/generator.h"

#include <algorithm>
#include <set>
#include <utility>

#include "agent/repeats.h"
#include "base/limits.h"
#include "base/text.h"

namespace surefoot::agent {
namespace {

constexpr int default_max_tokens = 4096;
constexpr std::size_t most_calls = 32;  // in one reply

// Follows the calls of a reply as they stream. A small model may write one call again and again until the limit.
class CallWatch {
public:
    // False once the rest of the reply is not worth waiting for.
    bool add(const Json& delta) {
        const Json& function = delta.at("function");
        if (function.contains("name")) {
            if (!call_.name.empty() && !ended_)
                ended_ = !seen_.insert(identity_of(call_)).second || seen_.size() == most_calls;
            call_ = {.name = function["name"]};
        }
        call_.arguments += function.at("arguments").get<std::string>();
        return !ended_;
    }

private:
    bool ended_ = false;
    Call call_;
    std::set<std::string> seen_;
};

Turn reply_of(const Json& message) {
    const Json& content = message.at("content");
    Turn reply{.content = content.is_null() ? "" : content.get<std::string>(),
               .reasoning = message.value("reasoning_content", "")};
    std::set<std::string> seen;
    for (const Json& written : message.value("tool_calls", Json::array())) {
        const Json& function = written.at("function");
        Call call{.id = written.at("id"), .name = function.at("name"), .arguments = function.at("arguments")};
        // How far the engine gets after the watch has cancelled it is a matter of timing, so none of that counts.
        if (seen.size() == most_calls || !seen.insert(identity_of(call)).second) break;
        reply.calls.push_back(std::move(call));
    }
    return reply;
}

}  // namespace

Generator::Generator(Service& service, Budget& budget, const Profile& profile, const Offers& offers)
    : service_(service),
      budget_(budget),
      system_(profile.prompt),
      schema_(profile.schema),
      base_{{"temperature", 0}, {"max_tokens", default_max_tokens}, {"stream", true}} {
    if (!schema_.is_null())
        system_ = trim(system_ + "\n\nGive your final answer as JSON with this schema: " + dump_spaced(schema_));
    base_.update(profile.sampling);
    for (const Offer* offer : offers) {
        const Json function{
            {"name", offer->name}, {"description", offer->tool.description}, {"parameters", offer->tool.parameters}};
        base_["tools"].push_back({{"type", "function"}, {"function", function}});
    }
    count(Json::array({{{"role", "user"}, {"content", ""}}}));
}

Json Generator::with_system(Json messages) const {
    if (!system_.empty()) messages.insert(messages.begin(), Json{{"role", "system"}, {"content", system_}});
    return messages;
}

// Every kind of request has the same prompt, so that each finds the others' tokens in the cache.
Json Generator::request(Json messages, Wanted wanted) const {
    Json body = base_;
    body["messages"] = std::move(messages);
    if (wanted == Wanted::Call) body["tool_choice"] = "required";
    if (wanted == Wanted::Answer || wanted == Wanted::Prose) {
        body["tool_choice"] = {{"type", "allowed_tools"},
                               {"allowed_tools", {{"mode", "auto"}, {"tools", Json::array()}}}};
    }
    if (wanted != Wanted::Prose) body["json_schema"] = schema_;
    return body;
}

std::size_t Generator::count(Json messages) const {
    // The parser refuses so many, and compaction is the cure.
    if (messages.size() >= limits::messages) return context();
    return std::min(service_.prompt_length(request(with_system(std::move(messages)), Wanted::Prose)), 64 * context());
}

Generation Generator::generate(Json messages, Wanted wanted, const Json& sampling, const Listener& listener) const {
    // With no tools there is no grammar of calls, and a model that sees its earlier ones would write more as text.
    const auto has_calls = [](const Json& message) { return message.contains("tool_calls"); };
    if (wanted == Wanted::Anything && !base_.contains("tools") &&
        std::any_of(messages.begin(), messages.end(), has_calls))
        wanted = Wanted::Answer;
    Json body = request(std::move(messages), wanted);
    body.update(sampling);
    if (body["max_tokens"].is_number() && body["max_tokens"].get<double>() > static_cast<double>(budget_.tokens_left()))
        body["max_tokens"] = budget_.tokens_left();
    // With one seed, every step would draw the same noise.
    if (body["seed"].is_number_integer()) body["seed"] = body["seed"].get<std::uint64_t>() + body["messages"].size();

    Exchange exchange = service_.start(Endpoint::Chat, body, {.abandoned = [this] { return budget_.interrupted(); }});
    CallWatch watch;
    while (const std::optional<Update> update = exchange.ticket.next()) {
        if (update->is_last()) budget_.timings += update->timings;
        for (const Json& chunk : exchange.reply.add(*update)) {
            const Json& delta = chunk.at("choices").at(0).at("delta");
            for (const auto& [field, kind] : {std::pair{"reasoning_content", "reasoning"}, {"content", "text"}}) {
                const Json text = delta.value(field, Json());
                if (listener && text.is_string() && text != "") listener(kind, text.get<std::string>());
            }
            for (const Json& call : delta.value("tool_calls", Json::array())) {
                if (!watch.add(call)) exchange.ticket.cancel();
            }
        }
    }
    return {reply_of(exchange.reply.whole().at("choices").at(0).at("message")), exchange.reply.complete(),
            exchange.reply.timings()};
}

}  // namespace surefoot::agent
