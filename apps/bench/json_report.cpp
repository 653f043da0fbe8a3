#include "base/json.h"
#include "bench/report.h"
#include "bench/score.h"
#include "bench/summary.h"

namespace surefoot::bench {
namespace {

constexpr int format_version = 1;

Json describe(const Summary& sum) {
    Json json = {{"cases", sum.cases},
                 {"served", sum.served},
                 {"prompt_seconds", sum.prompt_seconds},
                 {"generation_seconds", sum.generation_seconds},
                 {"prompt_tokens", sum.prompt_tokens},
                 {"tokens", sum.tokens},
                 {"unfinished", sum.unfinished},
                 {"judged", sum.judged},
                 {"correct", sum.correct},
                 {"fields", sum.fields},
                 {"right_fields", sum.right_fields},
                 {"null_fields", sum.null_fields},
                 {"invented_keys", sum.invented_keys},
                 {"rated_fields", sum.rated.size()},
                 {"spans", sum.spans},
                 {"true_spans", sum.true_spans},
                 {"identical", sum.identical}};
    if (const std::optional<double> area = auroc(sum.rated)) json["auroc"] = *area;
    if (!sum.problem.empty()) json["problem"] = sum.problem;
    if (sum.gain) {
        json["gain"] = {{"generation", sum.gain->generation},
                        {"end_to_end", sum.gain->end_to_end},
                        {"per_token", sum.gain->per_token}};
    }
    return json;
}

Json describe(const Case& item, const Sample& sample) {
    const Reply& reply = sample.reply;
    if (!reply.error.empty()) return {{"error", reply.error}};
    Json json = {{"prompt_seconds", sample.prompt_seconds},     {"generation_seconds", reply.seconds},
                 {"prompt_tokens", reply.prompt_tokens},        {"tokens", reply.tokens},
                 {"finish_reason", reply.answer.finish_reason}, {"content", reply.answer.content}};
    if (!reply.answer.reasoning.empty()) json["reasoning"] = reply.answer.reasoning;
    for (const Answer::Call& call : reply.answer.calls) {
        json["calls"].push_back({{"name", call.name}, {"arguments", call.arguments}});
    }
    if (!reply.answer.fields.empty()) json["fields"] = parse_json(reply.answer.fields, "fields");
    if (!item.expected.empty()) {
        const Score judged = score(item, reply.answer);
        json.update({{"correct", judged.correct},
                     {"right_fields", judged.right_fields},
                     {"invented_keys", judged.invented_keys}});
    }
    if (!reply.timings.empty()) json["timings"] = reply.timings;
    return json;
}

Json describe(const Report& report, const Results& results) {
    const auto by_server = [&](const std::string& group) {
        const std::vector<Summary> sums = summarize(results, group);
        Json json;
        for (std::size_t i = 0; i < sums.size(); ++i) json[report.servers[i].name] = describe(sums[i]);
        return json;
    };
    Json json = {{"name", results.workload.name}, {"summary", by_server("")}, {"groups", Json::object()}};
    for (const std::string& group : groups_of(results.workload)) json["groups"][group] = by_server(group);
    for (std::size_t i = 0; i < results.workload.cases.size(); ++i) {
        const Case& item = results.workload.cases[i];
        Json samples;
        for (std::size_t server = 0; server < report.servers.size(); ++server) {
            samples[report.servers[server].name] = describe(item, results.samples[server][i]);
        }
        json["cases"].push_back({{"custom_id", item.id}, {"samples", samples}});
    }
    return json;
}

}  // namespace

std::string render_json(const Report& report) {
    Json json = {{"version", format_version},
                 {"model", report.model},
                 {"machine", report.machine},
                 {"extra_body", parse_json(report.extra_body, "--extra-body")}};
    for (const Report::Server& server : report.servers) {
        json["servers"].push_back({{"name", server.name}, {"peer", !server.own}, {"options", server.options}});
        if (!server.instruction_set.empty()) json["servers"].back()["instruction_set"] = server.instruction_set;
    }
    for (const Results& results : report.workloads) json["workloads"].push_back(describe(report, results));
    return json.dump(1, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace surefoot::bench
