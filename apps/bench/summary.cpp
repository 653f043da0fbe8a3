#include "bench/summary.h"

#include <algorithm>

namespace surefoot::bench {
namespace {

// A server that drops `tools` or `response_format` in silence is doing another job, and its time says nothing.
bool ignores_demands(const std::vector<Case>& cases, const std::vector<Sample>& samples) {
    bool ignored = false;
    for (std::size_t i = 0; i < cases.size(); ++i) {
        if (!samples[i].reply.error.empty() || !(cases[i].demands_call || cases[i].demands_json)) continue;
        if (heeds_demand(cases[i], samples[i].reply.answer)) return false;
        ignored = true;
    }
    return ignored;
}

void add_times(Summary& sum, const Sample& sample) {
    ++sum.served;
    sum.prompt_seconds += sample.prompt_seconds;
    sum.generation_seconds += sample.reply.seconds;
    sum.prompt_tokens += sample.reply.prompt_tokens;
    sum.tokens += sample.reply.tokens;
    sum.unfinished += sample.reply.answer.finished() ? 0 : 1;
}

void add_score(Summary& sum, const Score& score) {
    sum.judged += score.fields > 0 ? 1 : 0;
    sum.correct += score.correct ? 1 : 0;
    sum.fields += score.fields;
    sum.right_fields += score.right_fields;
    sum.null_fields += score.null_fields;
    sum.invented_keys += score.invented_keys;
    sum.spans += score.spans;
    sum.true_spans += score.true_spans;
    sum.rated.insert(sum.rated.end(), score.rated.begin(), score.rated.end());
}

Summary summarize_server(const Results& results, std::size_t server, const std::string& group) {
    const std::vector<Case>& cases = results.workload.cases;
    const bool unfit = ignores_demands(cases, results.samples[server]);
    const bool first_unfit = ignores_demands(cases, results.samples[0]);
    Summary sum{.problem = unfit ? "no answer holds the tool call or the JSON that was asked for" : ""};
    Summary own_in_common;
    Summary first_in_common;
    for (std::size_t i = 0; i < cases.size(); ++i) {
        if (!group.empty() && cases[i].group != group) continue;
        const Sample& sample = results.samples[server][i];
        const Sample& first = results.samples[0][i];
        ++sum.cases;
        add_score(sum, score(cases[i], sample.reply.answer));
        if (sum.problem.empty()) sum.problem = sample.reply.error;
        if (unfit || !sample.reply.error.empty()) continue;
        add_times(sum, sample);
        if (first_unfit || !first.reply.error.empty()) continue;
        add_times(own_in_common, sample);
        add_times(first_in_common, first);
        sum.identical += sample.reply.answer == first.reply.answer ? 1 : 0;
    }
    if (server > 0 && own_in_common.tokens > 0) {
        sum.gain = {own_in_common.generation_seconds / first_in_common.generation_seconds,
                    (own_in_common.prompt_seconds + own_in_common.generation_seconds) /
                        (first_in_common.prompt_seconds + first_in_common.generation_seconds),
                    first_in_common.tokens_per_second() / own_in_common.tokens_per_second()};
    }
    return sum;
}

}  // namespace

std::vector<Summary> summarize(const Results& results, const std::string& group) {
    std::vector<Summary> summaries;
    for (std::size_t server = 0; server < results.samples.size(); ++server) {
        summaries.push_back(summarize_server(results, server, group));
    }
    return summaries;
}

std::vector<std::string> groups_of(const Workload& workload) {
    std::vector<std::string> groups;
    for (const Case& item : workload.cases) {
        if (!item.group.empty() && std::ranges::count(groups, item.group) == 0) groups.push_back(item.group);
    }
    return groups;
}

}  // namespace surefoot::bench
