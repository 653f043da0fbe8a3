#include "agent/loop.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include <fmt/core.h>

#include "agent/compaction.h"
#include "agent/repeats.h"
#include "base/log.h"
#include "protocol/openai_messages.h"

namespace surefoot::agent {
namespace {

// Routers that name each other end here.
constexpr std::size_t deepest_member = 16;

Offers tools_for(const Run& run, const Profile& profile, const Offers& given, const Position& position) {
    const bool may_delegate =
        profile.has_members() ? position.depth < deepest_member : position.delegations < run.options.limits.depth;
    Offers tools;
    std::ranges::copy_if(given, std::back_inserter(tools), [&](const Offer* offer) {
        const auto covers = [&](const std::string& pattern) { return offer->is_covered_by(pattern); };
        return offer->delegate.empty() && (!profile.tools || std::ranges::any_of(*profile.tools, covers));
    });
    std::ranges::copy_if(run.toolbox.all(), std::back_inserter(tools), [&](const Offer* offer) {
        return may_delegate && std::ranges::count(profile.delegates, offer->delegate) > 0;
    });
    return tools;
}

// A tool that can never get permission only costs tokens and steps. But a model that is shown no tool makes up an
// answer, while a refused call shows the user what is missing.
Offers worth_showing(const Run& run, const Profile& profile, const Offers& tools, bool sandboxed) {
    Offers shown;
    std::ranges::copy_if(tools, std::back_inserter(shown), [&](const Offer* offer) {
        if (profile.has_members() && offer->delegate.empty()) return false;
        const std::optional<Decision> best = run.permissions.prospect(*offer, sandboxed && offer->tool.resolve);
        return best.value_or(Decision{run.options.ask}).allowed;
    });
    return shown.empty() && !profile.has_members() ? tools : shown;
}

}  // namespace

Loop::Loop(Run& run, const Profile& profile, const Offers& given, Position position)
    : run_(run),
      profile_(profile),
      position_{position.depth, position.delegations, position.sandboxed || profile.sandbox},
      tools_(tools_for(run, profile, given, position)),
      offers_(worth_showing(run, profile, tools_, position_.sandboxed)),
      generator_(run.models, run.budget, profile, profile.has_members() ? Offers{} : offers_) {}

void Loop::check(const std::string& task) const {
    if (profile_.kind != Profile::Kind::Pipeline) require_room(generator_, task);
}

Outcome Loop::work(Conversation& conversation, const std::optional<std::string>& task) {
    conversation_ = &conversation;
    first_turn_ = transcript().turns().size();
    try {
        return close(advance(task));
    } catch (const HookFailure&) {
        close({Ending::Failed, "a hook failed"});
        throw;
    } catch (...) {
        const Error error = current_error().worded(run_.options.wording);
        return close(run_.budget.interruption().value_or(Outcome{Ending::Failed, error.what(), error.code()}));
    }
}

Outcome Loop::advance(const std::optional<std::string>& task) {
    Json names = Json::array();
    for (const Offer* offer : offers_) names.push_back(offer->name);
    emit("start", {{"tools", names}});
    if (task) {
        while (const std::optional<Call> call = open_call()) abandon(*call);
        conversation_->record({message_entry({Turn::Kind::Task, *task})});
    }
    while (!transcript().answered() || awaits_review()) {
        std::optional<Outcome> end = run_.budget.interruption();
        if (end) return *end;
        if (const std::optional<Call> call = open_call()) {
            end = settle(*call);
        } else if (awaits_review()) {
            end = review();
        } else {
            end = profile_.has_members() ? conduct() : step();
        }
        if (end) return *end;
    }
    return {.text = transcript().turns().back().content, .review = transcript().review()};
}

std::optional<Call> Loop::open_call() const {
    for (const Call& call : transcript().turns().back().calls) {
        if (!call.status) return call;
    }
    return std::nullopt;
}

std::optional<Outcome> Loop::step() {
    if (std::optional<Outcome> end = run_.budget.exhaustion()) return end;
    check(transcript().turns()[transcript().task()].content);
    compact(false);
    Generation generation;
    if (std::optional<Outcome> end = generate(generation)) return end;
    if (!run_.budget.interrupted() && (generation.finished || !generation.reply.calls.empty())) {
        accept(std::move(generation));
        return std::nullopt;
    }

    const Timings& spent = generation.timings;
    conversation_->record({{"discarded", {{"content", generation.reply.content}, {"usage", usage_of(spent)}}}});
    if (run_.budget.interrupted() || run_.budget.tokens_left() == 0) return run_.budget.exhaustion();
    const bool filled = spent.cache_n + spent.prompt_n + spent.predicted_n >= generator_.context();
    if (filled && (run_.budget.exhaustion() || compact(true))) return std::nullopt;
    const char* cause = filled ? "by the end of the context; raise that" : "by max_tokens; raise that";
    if (generation.cut == Cut::Loop) cause = "because the model was repeating itself; raise the temperature";
    return Outcome{Ending::TokenLimit,
                   fmt::format("a reply was cut short after {} tokens {}", spent.predicted_n, cause)};
}

bool Loop::compact(bool utmost) {
    const std::optional<Entry> entry = make_room(generator_, run_.budget, transcript(), utmost);
    if (!entry || entry->data["tokens_after"] >= entry->data["tokens_before"]) return false;
    conversation_->record({*entry});
    emit("compaction", {{"tokens_before", entry->data["tokens_before"]},
                        {"tokens_after", entry->data["tokens_after"]},
                        {"summary", entry->data.value("summary", Json())}});
    return true;
}

std::optional<Outcome> Loop::generate(Generation& generation) {
    if (std::optional<Outcome> end = run_.budget.exhaustion()) return end;
    const std::size_t idle = std::min(idle_replies(transcript()), transcript().turns().size() - first_turn_);
    const bool stuck = idle >= (run_.budget.steps + 1 < run_.options.limits.steps ? 2 : 1);
    Wanted wanted = stuck ? Wanted::Answer : Wanted::Anything;
    const bool is_first = transcript().turns().back().kind == Turn::Kind::Task;
    if (is_first && position_.delegations == 0 && run_.options.require_tool && !offers_.empty()) wanted = Wanted::Call;
    ChatRequest request =
        generator_.request(stuck ? request_for_answer(transcript()) : transcript().messages(), wanted);

    Json amendments = Json::object();
    std::optional<std::string> veto;
    const Json fields{{"step", run_.budget.steps + 1}, {"messages", openai::json_of(request.messages)}};
    emit("before_generation", fields, [&](Fields& answer) {
        veto = answer.text("veto");
        if (const Json* amended = answer.find("messages")) amendments["messages"] = *amended;
        if (std::optional<Fields> amended = answer.object("sampling")) {
            amendments["sampling"] = read_sampling(*amended);
            amended->refuse_others();
        }
    });
    if (veto) return Outcome{Ending::Aborted, *veto};

    ++run_.budget.steps;
    Fields amended(amendments, "");
    if (amendments.contains("messages")) request.messages = openai::read_messages(amended);
    if (const Json* sampling = amended.find("sampling")) apply_sampling(*sampling, request);
    generation = generator_.generate(
        std::move(request), [this](const char* kind, const std::string& text) { emit(kind, {{"text", text}}); },
        run_.options.prefill);
    return std::nullopt;
}

void Loop::accept(Generation generation) {
    Turn& reply = generation.reply;
    Json calls = Json::array();
    for (const Call& call : reply.calls)
        calls.push_back(
            {{"call", call.id}, {"name", call.name}, {"arguments", parse_json(call.arguments, "the arguments")}});
    const Json usage = usage_of(generation.timings);
    std::optional<std::string> veto;
    emit("after_generation", {{"content", reply.content}, {"calls", calls}, {"usage", usage}}, [&](Fields& answer) {
        veto = answer.text("veto");
        reply.content = answer.text("content").value_or(reply.content);
        if (!reply.calls.empty() || profile_.schema.is_null()) return;
        if (const std::optional<Violation> violation = Schema(profile_.schema).check(reply.content))
            throw answer.error("content", "breaks the answer's schema: " + violation->message);
    });

    // A veto is recorded with its reply, so that no crash leaves the reply standing alone.
    std::vector<Entry> entries{message_entry(reply)};
    entries[0].data["usage"] = usage;
    if (veto && reply.calls.empty()) entries.push_back(message_entry({Turn::Kind::Feedback, *veto}));
    for (const Call& call : reply.calls) {
        if (veto) entries.push_back(result_entry(call, Status::Vetoed, {"The call was refused: " + *veto, true}));
    }
    conversation_->record(entries);
}

Outcome Loop::close(Outcome outcome) {
    outcome.conversation = conversation_->id();
    outcome.steps = run_.budget.steps;
    outcome.timings = run_.budget.timings;
    try {
        Json data = json_of(outcome);
        data.erase("conversation");
        // The counts are the whole run's.
        if (position_.depth > 0) data.erase(data.find("steps"), data.end());
        if (!transcript().closed() || !transcript().answered()) conversation_->record({{"outcome", std::move(data)}});
    } catch (const Error& error) {
        // All that matters is in the entries before it.
        log(LogLevel::Warning, fmt::format("the outcome was not recorded: {}", error.what()));
    }
    return outcome;
}

void Loop::emit(const char* event, const Json& fields, const std::function<void(Fields&)>& read) const {
    if (!run_.hook) return;
    Json whole{
        {"event", event}, {"conversation", conversation_->id()}, {"agent", profile_.name}, {"depth", position_.depth}};
    whole.update(fields);
    try {
        const Json given = run_.hook(whole);
        if (given.is_null()) return;
        const std::string name = fmt::format("the hook's answer to {}", event);
        if (!given.is_object()) throw Error(ErrorCode::InvalidInput, name + " must be a JSON object or nothing");
        blaming(name, [&] {
            Fields answer(given, "");
            if (read) read(answer);
            answer.refuse_others();
        });
    } catch (...) {
        throw HookFailure{std::current_exception()};
    }
}

}  // namespace surefoot::agent
