#include "agent/compaction.h"

#include <algorithm>
#include <functional>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include "base/text.h"

namespace surefoot::agent {
namespace {

constexpr std::size_t shortest_reply = 16;
constexpr std::size_t longest_summary = 512;
constexpr std::size_t short_result = 64;  // bytes; removing one saves next to nothing
constexpr const char* request_for_summary =
    "Summarise the work so far in a few sentences. Keep the facts that were found and what was changed.";

std::size_t count_task(const Generator& generator, const std::string& task) {
    return generator.count({Message::of(Role::User, task)});
}

// The least number from `low` to `high` for which `enough` holds, or `high`.
std::size_t least(std::size_t low, std::size_t high, const std::function<bool(std::size_t)>& enough) {
    while (low < high) {
        const std::size_t middle = low + (high - low) / 2;
        if (enough(middle)) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return high;
}

// A change at the front costs a pass over all that follows it, so each frees half of the room.
class Compactor {
public:
    Compactor(const Generator& generator, const Transcript& transcript, bool utmost)
        : generator_(generator), before_(transcript), last_(transcript.turns().size() - 1) {
        fixed_ = std::min(count_task(generator, transcript.turns()[transcript.task()].content), generator.context());
        room_ = generator.context() - fixed_;
        limit_ = utmost ? fixed_ + room_ / 4 : generator.context() - std::min(generator.longest_reply(), room_ / 4);
        target_ = fixed_ + (limit_ - fixed_) / 2;
        summary_tokens_ = std::clamp<std::size_t>(room_ / 8, 1, longest_summary);
    }

    bool fits() const { return count(plan_) <= limit_; }

    std::optional<Json> plan(const Budget& budget) {
        // One huge result must not push out everything else.
        const std::size_t bare = count(with_latest_cut(0));
        cut_latest(bare + room_ / 2);
        if (!fits()) remove_old_results();
        // If the last turn is too long even with its results cut, it goes into the summary too.
        if (!fits() && !summarise(last_, budget)) return std::nullopt;
        if (!fits()) cut_latest(limit_);
        if (!fits() && last_ != before_.task() && !summarise(last_ + 1, budget)) return std::nullopt;
        if (plan_.empty()) return std::nullopt;
        plan_["tokens_before"] = count(Json::object());
        plan_["tokens_after"] = count(plan_);
        return plan_;
    }

private:
    Transcript after(const Json& plan) const {
        Transcript changed = before_;
        changed.apply({"compaction", plan});
        return changed;
    }

    std::size_t count(const Json& plan) const { return generator_.count(after(plan).messages()); }

    // A result that is cut loses its images.
    static std::size_t shown_size(const Call& call) {
        return call.shown_bytes.value_or(call.result.text.size() + 2 * short_result * call.result.images.size());
    }

    Json with_latest_cut(std::size_t bytes) const {
        Json plan = plan_;
        const Transcript now = after(plan_);
        for (const Call& call : now.turns()[last_].calls) {
            if (shown_size(call) > std::max(bytes, short_result))
                plan["results"].push_back({{"call", call.id}, {"bytes", std::max(bytes, short_result)}});
        }
        return plan;
    }

    void cut_latest(std::size_t tokens) {
        if (count(plan_) <= tokens) return;
        std::size_t longest = 0;
        for (const Call& call : before_.turns()[last_].calls) longest = std::max(longest, shown_size(call));
        const auto too_long = [&](std::size_t units) { return count(with_latest_cut(units * short_result)) > tokens; };
        plan_ = with_latest_cut((least(1, longest / short_result + 1, too_long) - 1) * short_result);
    }

    void remove_old_results() {
        std::vector<std::string> old;
        for (std::size_t turn = before_.first_shown(); turn < last_; ++turn) {
            for (const Call& call : before_.turns()[turn].calls) {
                if (shown_size(call) >= short_result) old.push_back(call.id);
            }
        }
        const auto without = [&](std::size_t number) {
            Json plan = plan_;
            for (std::size_t i = 0; i < number; ++i) plan["results"].push_back({{"call", old[i]}, {"bytes", 0}});
            return plan;
        };
        plan_ = without(least(0, old.size(), [&](std::size_t number) { return count(without(number)) <= target_; }));
    }

    // The first task of a longer talk often holds its ground rules, so it stays too if it is short.
    Json with_summary(Json plan, std::size_t end, const std::string& summary) const {
        Json tasks = Json::array();
        const bool first_is_short =
            count_task(generator_, before_.turns()[0].content) <= count_task(generator_, "") + room_ / 8;
        if (before_.task() > 0 && first_is_short) tasks.push_back(0);
        if (before_.task() < end) tasks.push_back(before_.task());
        plan.update({{"summary", summary}, {"messages", end}, {"tasks", tasks}});
        return plan;
    }

    // Asks with the results that are about to go, where those fit: they hold the facts, and they are in the cache.
    std::optional<Messages> summary_prompt(std::size_t end) const {
        const auto prompt = [&](const Json& plan) {
            Messages messages = after(plan).messages(end);
            messages.push_back(Message::of(Role::User, request_for_summary));
            return messages;
        };
        const auto from = [&](std::size_t first) { return prompt(with_summary(plan_, first, before_.summary())); };
        const auto has_room = [&](const Messages& messages) {
            return generator_.count(messages) + summary_tokens_ <= generator_.context();
        };
        for (const Messages& messages : {prompt(Json::object()), prompt(plan_)}) {
            if (has_room(messages)) return messages;
        }
        const std::size_t first =
            least(before_.first_shown() + 1, end, [&](std::size_t turn) { return has_room(from(turn)); });
        return first < end ? std::optional(from(first)) : std::nullopt;
    }

    // Replaces the fewest turns that reach the target, and at most those before `most`. False if the budget ends.
    bool summarise(std::size_t most, const Budget& budget) {
        const std::size_t first = std::max<std::size_t>(before_.first_shown() + 1, before_.task() == 0 ? 2 : 1);
        if (most < first) return true;
        const std::size_t end = least(first, most, [&](std::size_t turn) {
            return count(with_summary(plan_, turn, "")) + summary_tokens_ <= target_;
        });
        std::string summary;
        if (const std::optional<Messages> prompt = summary_prompt(end)) {
            ChatRequest request = generator_.request(*prompt, Wanted::Prose);
            request.options.max_tokens = summary_tokens_;
            request.thinking.enabled = false;
            summary = trim(generator_.generate(std::move(request), {}).reply.content);
            if (budget.exhaustion()) return false;
        }
        if (summary.empty()) summary = before_.summary();
        plan_ = with_summary(plan_, end, summary.empty() ? "Earlier steps were removed to save room." : summary);
        return true;
    }

    const Generator& generator_;
    const Transcript& before_;
    std::size_t last_;  // the latest turn
    Json plan_ = Json::object();

    // In tokens.
    std::size_t fixed_;  // the system message, the tools and the task
    std::size_t room_;   // the rest of the context
    std::size_t limit_;  // for a prompt
    std::size_t target_;
    std::size_t summary_tokens_;
};

}  // namespace

void require_room(const Generator& generator, const std::string& task) {
    const std::size_t context = generator.context();
    const std::size_t tokens = count_task(generator, task);
    if (tokens + shortest_reply <= context) return;
    const std::size_t preamble = count_task(generator, "");
    throw Error(
        ErrorCode::ContextOverflow,
        fmt::format("the context of {} tokens has no room for a reply: the system message and the tools take {}, "
                    "and the task at least {}; shorten the task, offer fewer tools, or raise ",
                    context, preamble, tokens - std::min(tokens, preamble)) +
            mention("context"));
}

std::optional<Entry> make_room(const Generator& generator, const Budget& budget, const Transcript& transcript,
                               bool utmost) {
    Compactor compactor(generator, transcript, utmost);
    if (compactor.fits()) return std::nullopt;
    std::optional<Json> plan = compactor.plan(budget);
    return plan ? std::optional(Entry{"compaction", std::move(*plan)}) : std::nullopt;
}

}  // namespace surefoot::agent
