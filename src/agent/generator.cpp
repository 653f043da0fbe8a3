#include "agent/generator.h"

#include <algorithm>
#include <set>
#include <utility>

#include <fmt/core.h>

#include "agent/repeats.h"
#include "base/limits.h"
#include "chat/schema_prompt.h"
#include "service/score.h"

namespace surefoot::agent {
namespace {

constexpr std::size_t default_max_tokens = 4096;
constexpr std::size_t most_calls = 32;  // in one reply

// The calls before the first that is a repeat or one too many. A small model may write one call again and again.
std::vector<Call> distinct(const std::vector<CallPart>& written) {
    std::vector<Call> calls;
    std::set<std::string> seen;
    for (const CallPart& part : written) {
        Call call{.id = part.id, .name = part.name, .arguments = part.arguments};
        if (seen.size() == most_calls || !seen.insert(identity_of(call)).second) break;
        calls.push_back(std::move(call));
    }
    return calls;
}

// Cancels a reply whose further calls would not count. How far the engine gets after that is a matter of timing.
void follow(Exchange& exchange, const Generator::Listener& listener) {
    while (const std::optional<ReplyEvents> events = exchange.next()) {
        for (const ReplyEvent& event : *events) {
            if (const auto* more = event.as<ReasoningDelta>(); more != nullptr && listener)
                listener("reasoning", more->text);
            if (const auto* more = event.as<TextDelta>(); more != nullptr && listener) listener("text", more->text);
            if (event.as<CallStart>() == nullptr) continue;
            const std::vector<CallPart>& written = exchange.reply().first().calls;
            if (written.size() >= most_calls || distinct(written).size() < written.size()) exchange.cancel();
        }
    }
}

// What a server says about its tools follows the agent's own prompt.
std::string system_message(const Profile& profile, const Offers& offers) {
    std::string text = profile.prompt;
    std::set<std::string> servers;
    for (const Offer* offer : offers) {
        if (offer->instructions.empty() || !servers.insert(offer->tool.server).second) continue;
        text += fmt::format("{}About the tools of {}:\n{}", text.empty() ? "" : "\n\n", offer->tool.server,
                            offer->instructions);
    }
    return text;
}

}  // namespace

Generator::Generator(const Models& models, Budget& budget, const Profile& profile, const Offers& offers)
    : models_(models), model_(profile.model), budget_(budget) {
    {
        const std::shared_ptr<Service> service = models_(model_);
        model_name_ = service->name();
        reads_images_ = service->reads_images();
        context_ = service->engine().context_length();
    }
    base_.options.max_tokens = default_max_tokens;
    base_.options.stream = true;
    apply_sampling(profile.sampling, base_);
    if (const std::string system = system_message(profile, offers); !system.empty())
        base_.messages.push_back(Message::of(Role::System, system));
    if (!profile.schema.is_null()) base_.options.constraint = {SchemaRule{profile.schema}, "schema"};
    // Written here, so that the steps without a constraint have it too.
    if (std::exchange(base_.options.describe_schema, false) && !profile.schema.is_null()) {
        const Schema schema(profile.schema);
        const Detail detail = schema.description(Detail::Full).empty() ? Detail::Names : Detail::Full;
        base_.messages = with_instruction(base_.messages, schema_instruction(schema, detail, true));
    }
    for (const Offer* offer : offers) {
        base_.tools.push_back(
            {offer->name, offer->tool.description, offer->tool.parameters, "the tool " + offer->name});
    }
    count({Message::of(Role::User, "")});
}

// Every kind of request has the same prompt, so that each finds the others' tokens in the cache.
ChatRequest Generator::request(const Messages& messages, Wanted wanted) const {
    ChatRequest request = base_;
    request.messages.insert(request.messages.end(), messages.begin(), messages.end());
    // A conversation may be resumed on any model.
    for (Message& message : request.messages)
        std::erase_if(message.parts,
                      [&](const Part& part) { return !reads_images_ && std::holds_alternative<ImagePart>(part); });
    if (wanted == Wanted::Call) request.tool_choice.mode = ToolChoice::Mode::Required;
    if (wanted == Wanted::Answer || wanted == Wanted::Prose) request.tool_choice.allowed.emplace();
    if (wanted == Wanted::Prose) request.options.constraint.reset();
    return request;
}

std::size_t Generator::count(const Messages& messages) const {
    // A hook could not send so many back, and compaction is the cure.
    std::size_t images = 0;
    for (const Message& message : messages) images += message.all<ImagePart>().size();
    if (messages.size() >= limits::messages || images > limits::images) return context();
    return std::min(models_(model_)->prompt_length(request(messages, Wanted::Prose)), 64 * context());
}

std::vector<double> Generator::probabilities(const Messages& messages, const std::vector<std::string>& choices) const {
    const ChatRequest asked{.messages = request(messages, Wanted::Prose).messages,
                            .options = {.adapter = base_.options.adapter}};
    const auto stop_if_interrupted = [this](std::size_t /*done*/, std::size_t /*total*/) {
        if (budget_.interrupted()) throw Error(ErrorCode::Busy, "the run was interrupted");
    };
    std::vector<double> found;
    for (const ChoiceScore& score : score_choices(*models_(model_), asked, choices, stop_if_interrupted))
        found.push_back(score.probability);
    return found;
}

Generation Generator::generate(ChatRequest request, const Listener& listener, const PrefillObserver& prefill) const {
    // With no tools there is no grammar of calls, and a model that sees its earlier ones would write more as text.
    const auto has_calls = [](const Message& message) { return !message.all<CallPart>().empty(); };
    if (request.tools.empty() && std::ranges::any_of(request.messages, has_calls))
        request.tool_choice.allowed.emplace();
    GenerationOptions& options = request.options;
    options.max_tokens = std::min(options.max_tokens.value_or(default_max_tokens), budget_.tokens_left());
    // With one seed, every step would draw the same noise.
    if (options.seed) *options.seed += request.messages.size();

    const std::shared_ptr<Service> service = models_(model_);
    Exchange exchange = service->start(request, {.abandoned = [this] { return budget_.interrupted(); }});
    try {
        if (prefill) exchange.await_prefill(prefill);
        follow(exchange, listener);
    } catch (...) {
        budget_.timings += exchange.spent();
        throw;
    }
    budget_.timings += exchange.spent();
    const Reply::Choice& choice = exchange.reply().first();
    return {{.content = choice.text, .reasoning = choice.reasoning, .calls = distinct(choice.calls)},
            choice.complete(),
            exchange.spent(),
            choice.finished ? choice.finished->cut : std::nullopt};
}

}  // namespace surefoot::agent
