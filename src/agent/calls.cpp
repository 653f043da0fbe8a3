// The half of Loop that takes one call from the model's reply to its result.
#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "agent/loop.h"
#include "agent/repeats.h"
#include "base/log.h"
#include "base/utf8.h"

namespace surefoot::agent {
namespace {

constexpr std::size_t shown_bytes = 400;

Json fields_of(const Call& call, const Json& arguments) {
    return {{"call", call.id}, {"name", call.name}, {"arguments", arguments}};
}

}  // namespace

std::optional<Outcome> Loop::settle(const Call& call) {
    const auto found = std::ranges::find(tools_, call.name, &Offer::name);
    const Offer* offer = found != tools_.end() ? *found : nullptr;
    Json arguments = parse_json(call.arguments, "the arguments");
    const auto refuse = [&](Status status, const std::string& reason) {
        conclude(call, arguments, status, {reason, true});
        return std::nullopt;
    };
    // A delegate's own record says how far it got.
    if (call.started && (offer == nullptr || offer->delegate.empty())) {
        abandon(call);
        return std::nullopt;
    }
    if (offer == nullptr) return refuse(Status::Invalid, "There is no longer a tool of this name.");

    std::optional<std::string> veto;
    emit("before_tool", fields_of(call, arguments), [&](Fields& answer) {
        veto = answer.text("veto");
        if (const std::optional<Fields> amended = answer.object("arguments")) arguments = amended->json();
    });
    if (veto) return refuse(Status::Vetoed, "The call was refused: " + *veto);
    if (const std::optional<Violation> violation = offer->schema.check(dump_spaced(arguments)))
        return refuse(Status::Invalid, "The call was not run: " + violation->message);
    if (const auto reminder = why_needless(transcript(), call, run_.options.limits.repeats, first_turn_))
        return refuse(Status::Repeated, *reminder);
    const std::optional<std::string> refusal = ask_permission(call, *offer, arguments);
    if (std::optional<Outcome> end = run_.budget.interruption()) return end;
    if (refusal) return refuse(Status::Denied, *refusal);

    conversation_->record({{"call", {{"call", call.id}, {"name", call.name}, {"arguments", dump_spaced(arguments)}}}});
    run_.unconfirmed.erase(identity_of(call));
    return offer->delegate.empty() ? execute(call, *offer, arguments) : delegate(call, *offer, arguments);
}

// Returns the reason for a refusal.
std::optional<std::string> Loop::ask_permission(const Call& call, const Offer& offer, const Json& arguments) {
    std::optional<Decision> decision = run_.permissions.judge(offer);
    // No standing permission covers a call that may already have run.
    const bool may_have_run = offer.delegate.empty() && run_.unconfirmed.contains(identity_of(call));
    if (may_have_run && decision && decision->allowed) decision.reset();
    if (!decision && run_.options.ask) {
        Json fields = fields_of(call, arguments);
        fields["may_have_run"] = may_have_run;
        emit("permission", fields, [&](Fields& answer) {
            const std::string word = answer.text("decision").value_or("no");
            if (word != "once" && word != "always" && word != "no")
                throw answer.error("decision", R"(must be "once", "always" or "no")");
            if (word == "always") run_.permissions.grant(offer);
            decision = Decision{word != "no", word};
        });
        if (!decision && run_.budget.interrupted()) return std::nullopt;
    }
    const auto [allowed, by] = decision.value_or(Decision{false, "nobody"});
    conversation_->record({{"permission", {{"call", call.id}, {"name", call.name}, {"allowed", allowed}, {"by", by}}}});
    if (allowed) return std::nullopt;
    return may_have_run ? "This call may already have run, so it is not repeated without the user's permission."
                        : "The user has not allowed this call.";
}

std::optional<Outcome> Loop::execute(const Call& call, const Offer& offer, const Json& arguments) {
    Result result;
    Status status = Status::Ran;
    try {
        result = offer.tool.run(arguments, [this] { return run_.budget.interrupted(); });
    } catch (const mcp::Unanswered& error) {
        status = Status::Lost;
        result = {fmt::format("The call may or may not have run; check before you repeat it. {}", error.what()), true};
    } catch (...) {
        result = {current_error().what(), true};
    }
    // A tool that was stopped half-way has no result. The call stays open, as after a crash.
    if (result.is_error && run_.budget.interrupted()) return run_.budget.interruption();
    conclude(call, arguments, status, std::move(result));
    return std::nullopt;
}

std::optional<Outcome> Loop::delegate(const Call& call, const Offer& offer, const Json& arguments) {
    const Profile& profile = run_.team.delegates.at(offer.delegate);
    const std::string task = arguments.at("task");
    Loop loop(run_, profile, tools_, depth_ + 1);
    const std::optional<std::string> begun = run_.store.delegated(conversation_->id(), call.id);
    Conversation conversation =
        begun ? run_.store.open(*begun)
              : run_.store.create({profile.name, run_.service.name(), conversation_->id(), call.id},
                                  {message_entry({Turn::Kind::Task, task})});
    Outcome outcome = loop.work(conversation, std::nullopt);
    if (outcome.ending == Ending::Done) {
        conclude(call, arguments, Status::Ran, {outcome.text});
        return std::nullopt;
    }
    // The call stays open, so that resuming this conversation resumes the delegate's.
    if (outcome.ending == Ending::Aborted || outcome.code == ErrorCode::Io) return outcome;
    if (std::optional<Outcome> end = run_.budget.exhaustion()) return end;
    conclude(call, arguments, Status::Ran, {"The agent gave no answer: " + outcome.text, true});
    return std::nullopt;
}

void Loop::abandon(const Call& call) {
    const Json arguments = parse_json(call.arguments, "the arguments");
    if (!call.started) {
        conclude(call, arguments, Status::Skipped, {"The call was not run, since a new task came first.", true});
        return;
    }
    log(LogLevel::Warning, fmt::format("the call {} {} was interrupted, and may or may not have run", call.name,
                                       clip(call.arguments, shown_bytes)));
    conclude(call, arguments, Status::Unknown,
             {"This call was interrupted, and may or may not have run. Check before you rely on it.", true});
}

void Loop::conclude(const Call& call, const Json& arguments, Status status, Result result) {
    const std::size_t most = run_.options.limits.result_bytes;
    // The hook sees all of it, since it may know better what to keep.
    Json fields = fields_of(call, arguments);
    fields.update({{"status", name_of(status)}, {"result", to_valid_utf8(result.text)}, {"is_error", result.is_error}});
    emit("after_tool", fields, [&](Fields& answer) {
        result.text = answer.text("result").value_or(result.text);
        result.is_error = answer.flag("is_error").value_or(result.is_error);
        if (const auto veto = answer.text("veto")) result = {"The result was withheld: " + *veto, true};
    });
    result.text = clip(result.text, most);
    conversation_->record({result_entry(call, status, result)});
}

}  // namespace surefoot::agent
