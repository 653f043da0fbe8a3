// The part of Loop that has an answer judged against the agent's rules. The critic sees the task, the work and the
// answer, but not the agent's prompt or thoughts, and takes one rule at a time.
#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "agent/loop.h"

namespace surefoot::agent {
namespace {

constexpr std::size_t call_bytes = 300;
constexpr std::size_t verdict_tokens = 256;  // the room that is left for one

// The reason comes first, so that the verdict can follow from it.
constexpr const char* verdict_schema = R"({"type": "object", "additionalProperties": false,
    "properties": {"reason": {"type": "string", "maxLength": 300}, "follows_rule": {"type": "boolean"}},
    "required": ["reason", "follows_rule"]})";

struct Case {
    std::string task;
    std::string work;
    std::string answer;

    // The rule comes last, so the cache serves the rest for every rule.
    Messages about(const std::string& rule, std::size_t bytes) const {
        const std::string shown = work.empty() ? "" : fmt::format("<work>\n{}\n</work>\n\n", clip(work, bytes));
        return {Message::of(
            Role::User,
            fmt::format("<task>\n{}\n</task>\n\n{}<answer>\n{}\n</answer>\n\nThe rule: {}\n\n"
                        "Does the {} follow this rule?",
                        clip(task, bytes), shown, answer, rule, work.empty() ? "answer" : "work, with its answer,"))};
    }

    // The answer is never cut.
    Messages fitted(const Generator& critic, const std::string& rule) const {
        std::size_t bytes = std::max(task.size(), work.size());
        while (bytes > call_bytes && critic.count(about(rule, bytes)) + verdict_tokens > critic.context()) bytes /= 2;
        return about(rule, bytes);
    }
};

}  // namespace

bool Loop::awaits_review() const {
    return !profile_.rules.empty() && transcript().answered() && !transcript().reviewed();
}

// The changes in the sandbox, or else the calls that ran.
std::string Loop::evidence() const {
    std::string text;
    for (const Change& change : position_.sandboxed ? run_.sandbox.value().changes() : Changes{}) text += change.diff;
    if (!text.empty()) return text;
    for (std::size_t turn = transcript().task(); turn < transcript().turns().size(); ++turn) {
        for (const Call& call : transcript().turns()[turn].calls) {
            if (call.status != Status::Ran) continue;
            text += fmt::format("{} {}\n{}\n", call.name, clip(call.arguments, call_bytes),
                                clip(call.result.text, call_bytes));
        }
    }
    return text;
}

std::optional<Outcome> Loop::review() {
    const Profile judge{.prompt = "You check whether an answer follows a rule. Judge by that rule alone.",
                        .schema = parse_json(verdict_schema, "the verdict's schema"),
                        .model = profile_.critic.empty() ? profile_.model : profile_.critic};
    const Generator critic(run_.models, run_.budget, judge, {});
    const Case matter{transcript().turns()[transcript().task()].content, evidence(),
                      transcript().turns().back().content};
    const std::optional<Review>& earlier = transcript().review();
    Review review{.revisions = earlier ? earlier->revisions + 1 : 0};
    for (const std::string& rule : profile_.rules) {
        if (run_.budget.tokens_left() == 0) return run_.budget.exhaustion();
        const Generation verdict = critic.generate(critic.request(matter.fitted(critic, rule), Wanted::Anything), {});
        if (run_.budget.interrupted() || !verdict.finished)
            return run_.budget.exhaustion().value_or(Outcome{Ending::TokenLimit, "the critic's verdict was cut short"});
        const Json said = parse_json(verdict.reply.content, "the verdict");
        if (said.at("follows_rule") == false) review.faults.push_back({rule, said.at("reason")});
    }
    emit("review", json_of(review));

    // Recorded together, so that no crash leaves a refused answer standing.
    std::vector<Entry> entries{{"review", json_of(review)}};
    if (!review.passed() && review.revisions < profile_.revisions) {
        entries.push_back(
            message_entry({Turn::Kind::Feedback, "That breaks these rules:\n" + review.complaints() +
                                                     "\nPut it right, and give your whole answer again."}));
    }
    conversation_->record(entries);
    return std::nullopt;
}

}  // namespace surefoot::agent
