// The half of Loop that takes one call from the model's reply to its result.
#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "agent/builtin_tools.h"
#include "agent/loop.h"
#include "agent/repeats.h"
#include "base/base64.h"
#include "base/image.h"
#include "base/log.h"
#include "base/utf8.h"

namespace surefoot::agent {
namespace {

constexpr std::size_t shown_bytes = 400;
constexpr std::size_t most_images = 8;  // in one result

Json fields_of(const Call& call, const Json& arguments) {
    return {{"call", call.id}, {"name", call.name}, {"arguments", arguments}};
}

// Empty for a call that would fail, or that no diff can show.
std::string diff_for(const Tool& tool, const Json& arguments) {
    try {
        return tool.preview ? tool.preview(arguments) : "";
    } catch (const Error&) {
        return {};
    }
}

// A damaged one would fail every later step.
bool is_sound(const ResultImage& image) {
    try {
        Image(std::make_shared<const std::string>(from_base64(image.base64).value_or("")), "the image").pixels();
        return true;
    } catch (const Error&) {
        return false;
    }
}

// The others keep their notes in the text.
void keep_visible_images(Result& result, bool model_sees) {
    for (ResultImage& image : std::exchange(result.images, {})) {
        if (!model_sees || result.images.size() == most_images || !is_sound(image)) continue;
        if (const std::size_t at = result.text.find(image.note); at != std::string::npos)
            result.text.replace(at, image.note.size(), "[image]");
        result.images.push_back(std::move(image));
    }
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
    const auto reminder = why_needless(transcript(), call, run_.options.limits.repeats, first_turn_);
    if (reminder && !profile_.has_members()) return refuse(Status::Repeated, *reminder);
    const Tool tool = tool_for(*offer);
    const std::optional<std::string> refusal = ask_permission(call, *offer, tool, arguments);
    if (std::optional<Outcome> end = run_.budget.interruption()) return end;
    if (refusal) return refuse(Status::Denied, *refusal);

    conversation_->record({{"call", {{"call", call.id}, {"name", call.name}, {"arguments", dump_spaced(arguments)}}}});
    run_.unconfirmed.erase(identity_of(call));
    return offer->delegate.empty() ? execute(call, tool, arguments) : delegate(call, *offer, arguments);
}

Tool Loop::tool_for(const Offer& offer) const {
    if (!is_sandboxed(offer)) return offer.tool;
    const std::filesystem::path& workspace = run_.options.workspace.value();
    const auto copy = run_.sandbox.value().enter(workspace, [this] { return run_.budget.interrupted(); });
    return builtin_tool(offer.tool.name, {workspace, run_.options.shell_timeout, copy});
}

// Returns the reason for a refusal.
std::optional<std::string> Loop::ask_permission(const Call& call, const Offer& offer, const Tool& tool,
                                                const Json& arguments) {
    // A pattern is about the file itself, however its path is spelled.
    Json judged = arguments;
    if (tool.resolve && tool.parameters["properties"].contains("path"))
        judged["path"] = tool.resolve(arguments.value("path", "."));
    const bool sandboxed = is_sandboxed(offer);
    std::optional<Decision> decision = run_.permissions.judge(offer, judged, sandboxed);
    if (const auto as_written = run_.permissions.judge(offer, arguments, sandboxed); as_written && !as_written->allowed)
        decision = as_written;
    // No standing permission covers a call that may already have run.
    const bool may_have_run = offer.delegate.empty() && run_.unconfirmed.contains(identity_of(call));
    if (may_have_run && decision && decision->allowed) decision.reset();
    if (!decision && run_.options.ask) {
        Json fields = fields_of(call, arguments);
        fields["may_have_run"] = may_have_run;
        const bool can_store = run_.permissions.can_store();
        const std::string pattern = Pattern::for_call(offer, arguments);
        if (can_store) fields["pattern"] = pattern;
        if (const std::string diff = diff_for(tool, arguments); !diff.empty()) fields["diff"] = diff;
        emit("permission", fields, [&](Fields& answer) {
            const std::string word = answer.text("decision").value_or("no");
            if (word != "once" && word != "always" && word != "no" && (word != "remember" || !can_store))
                throw answer.error("decision",
                                   R"(must be "once", "always" or "no", or with stored_permissions "remember")");
            if (word == "always") run_.permissions.grant(offer, sandboxed);
            if (word == "remember") run_.permissions.store(pattern, sandboxed);
            decision = Decision{word != "no", word};
        });
        if (!decision && run_.budget.interrupted()) return std::nullopt;
    }
    if (!decision && !may_have_run) run_.unasked.insert(Pattern::for_call(offer, arguments));
    const auto [allowed, by] = decision.value_or(Decision{false, "nobody"});
    conversation_->record({{"permission", {{"call", call.id}, {"name", call.name}, {"allowed", allowed}, {"by", by}}}});
    if (allowed) return std::nullopt;
    return may_have_run ? "This call may already have run, so it is not repeated without the user's permission."
                        : "The user has not allowed this call.";
}

std::optional<Outcome> Loop::execute(const Call& call, const Tool& tool, const Json& arguments) {
    Result result;
    Status status = Status::Ran;
    try {
        result = tool.run(arguments, [this] { return run_.budget.interrupted(); });
        keep_visible_images(result, generator_.reads_images());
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
    Loop loop(run_, profile, tools_,
              {position_.depth + 1, position_.delegations + (profile_.has_members() ? 0 : 1), position_.sandboxed});
    const std::optional<std::string> begun = run_.store.delegated(conversation_->id(), call.id);
    Conversation conversation = begun
                                    ? run_.store.open(*begun)
                                    : run_.store.create({profile.name, loop.model_name(), conversation_->id(), call.id},
                                                        {message_entry({Turn::Kind::Task, task})});
    Outcome outcome = loop.work(conversation, std::nullopt);
    if (outcome.ending == Ending::Done) {
        conclude(call, arguments, Status::Ran, result_of(outcome));
        return std::nullopt;
    }
    // The call stays open, so that resuming this conversation resumes the delegate's.
    if (outcome.ending == Ending::Aborted || outcome.code == ErrorCode::Io || profile_.has_members()) return outcome;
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
    // The hook sees all of it, since it may know better what to keep.
    Json fields = fields_of(call, arguments);
    fields.update({{"status", name_of(status)}, {"result", to_valid_utf8(result.text)}, {"is_error", result.is_error}});
    emit("after_tool", fields, [&](Fields& answer) {
        if (const auto text = answer.text("result")) result = {*text, result.is_error};
        result.is_error = answer.flag("is_error").value_or(result.is_error);
        if (const auto veto = answer.text("veto")) result = {"The result was withheld: " + *veto, true};
    });
    // A member's answer is passed on, and not shown to a model beside other things.
    if (!profile_.has_members()) result.text = clip(result.text, run_.options.limits.result_bytes);
    if (profile_.has_members() && result.is_error) setback_ = call.name + ": " + result.text;
    conversation_->record({result_entry(call, status, result)});
}

}  // namespace surefoot::agent
