// The step of a router or a pipeline. Its turns are written here and not by a model, as calls of its members, so they
// are recorded, resumed and shown to hooks like any delegation.
#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "agent/loop.h"
#include "base/random.h"

namespace surefoot::agent {
namespace {

// One verdict for all of them.
std::optional<Review> joint_review(const Store& store, const std::string& id, const std::vector<Call>& stages) {
    std::optional<Review> joint;
    for (const Call& stage : stages) {
        const std::optional<std::string> member = store.delegated(id, stage.id);
        const std::optional<Review> review = member ? store.read(*member).review() : std::nullopt;
        if (!review) continue;
        if (!joint) joint = Review{};
        joint->revisions += review->revisions;
        joint->faults.insert(joint->faults.end(), review->faults.begin(), review->faults.end());
    }
    return joint;
}

// A small model favours one name or place whatever the task. So each choice's probability p is divided by what it gets
// for an empty task, q (Zhao et al. 2021, "Calibrate Before Use"): share = p / (q + least_prior), normalized. The floor
// bounds the correction, which must not overrule a model that is sure.
std::vector<double> calibrated_shares(const Generator& generator, const std::vector<std::string>& names,
                                      const std::string& list, const std::string& task) {
    constexpr double least_prior = 0.01;
    std::vector<std::string> choices;
    for (const std::string& name : names) choices.push_back(dump_spaced({{"category", name}}));
    const auto given = [&](const std::string& request) {
        const std::string question = fmt::format(
            "Request: {}\n\nClassify the request into one of these categories, and answer in JSON.\n{}", request, list);
        return generator.probabilities({Message::of(Role::User, question)}, choices);
    };
    const std::vector<double> priors = given("N/A");
    std::vector<double> shares = given(task);
    double total = 0;
    for (std::size_t i = 0; i < shares.size(); ++i) total += shares[i] /= priors[i] + least_prior;
    for (double& share : shares) share /= total;
    return shares;
}

}  // namespace

std::vector<Call> Loop::finished_stages() const {
    std::vector<Call> stages;
    for (std::size_t turn = transcript().task(); turn < transcript().turns().size(); ++turn) {
        for (const Call& call : transcript().turns()[turn].calls) {
            if (call.status && !call.result.is_error) stages.push_back(call);
        }
    }
    return stages;
}

Result Loop::result_of(const Outcome& delegated) const {
    if (!delegated.review || delegated.review->passed()) return {delegated.text};
    const std::string faults = delegated.review->warning();
    if (!profile_.has_members()) return {delegated.text + "\n\n" + faults};
    // No later stage works on such an answer. The last one's goes out with its verdict.
    const bool is_last =
        profile_.kind == Profile::Kind::Router || finished_stages().size() + 1 >= profile_.delegates.size();
    return is_last ? Result{delegated.text} : Result{faults, true};
}

// A stage that was refused ends the run, and the next run tries it again.
std::optional<Outcome> Loop::conduct() {
    if (setback_) return Outcome{Ending::Failed, *setback_, ErrorCode::InvalidAnswer};
    const std::vector<Call> stages = finished_stages();
    const std::string text =
        stages.empty() ? transcript().turns()[transcript().task()].content : stages.back().result.text;
    if (profile_.kind == Profile::Kind::Router && stages.empty()) return route(text);
    if (profile_.kind == Profile::Kind::Pipeline && stages.size() < profile_.delegates.size()) {
        hand_over(profile_.delegates[stages.size()], text, {});
        return std::nullopt;
    }
    std::vector<Entry> entries{message_entry({.content = text})};
    if (const std::optional<Review> review = joint_review(run_.store, conversation_->id(), stages))
        entries.push_back({"review", json_of(*review)});
    conversation_->record(entries);
    return std::nullopt;
}

std::optional<Outcome> Loop::route(const std::string& task) {
    if (std::optional<Outcome> end = run_.budget.exhaustion()) return end;
    if (offers_.empty())
        throw Error(ErrorCode::InvalidInput, fmt::format("{} has no agent left to route to", profile_.name));
    std::vector<std::string> names;
    std::string list;
    for (const std::string& name : profile_.delegates) {
        if (std::ranges::count(offers_, name, &Offer::delegate) == 0 || std::ranges::count(names, name) > 0) continue;
        names.push_back(name);
        list += fmt::format("- {}: {}\n", name, run_.team.delegates.at(name).description);
    }
    ++run_.budget.steps;
    const std::vector<double> shares = calibrated_shares(generator_, names, list, task);
    Json decision{{"choice", names.at(std::ranges::max_element(shares) - shares.begin())}};
    for (std::size_t i = 0; i < names.size(); ++i) decision["probabilities"][names[i]] = shares[i];
    emit("route", decision, [&](Fields& answer) {
        if (const auto other = answer.text("choice")) decision["choice"] = *other;
        if (std::ranges::count(names, decision["choice"].get<std::string>()) == 0)
            throw answer.error("choice", "must be one of " + dump_spaced(names));
    });
    hand_over(decision["choice"], task, {{"route", decision}});
    return std::nullopt;
}

void Loop::hand_over(const std::string& member, const std::string& task, std::vector<Entry> entries) {
    const Call call{fmt::format("{:09x}", random_bits() >> 28U), "agent_" + member, dump_spaced({{"task", task}})};
    entries.push_back(message_entry({.calls = {call}}));
    conversation_->record(entries);
}

}  // namespace surefoot::agent
