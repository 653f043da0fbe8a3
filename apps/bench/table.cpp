#include <algorithm>

#include <fmt/core.h>

#include "base/text.h"
#include "bench/report.h"
#include "bench/summary.h"

namespace surefoot::bench {
namespace {

using Row = std::vector<std::string>;

// The first row is the heading. A column that is empty below it is left out.
std::string lay_out(const std::vector<Row>& rows) {
    std::vector<std::string> lines(rows.size(), "|");
    std::string rule = "|";
    for (std::size_t column = 0; column < rows[0].size(); ++column) {
        const auto cell = [&](const Row& row) { return column < row.size() ? row[column] : ""; };
        if (std::all_of(rows.begin() + 1, rows.end(), [&](const Row& row) { return cell(row).empty(); })) continue;
        std::size_t width = 0;
        for (const Row& row : rows) width = std::max(width, characters_in(cell(row)));
        for (std::size_t i = 0; i < rows.size(); ++i) {
            const std::string text = cell(rows[i]);
            const std::string gap(width - characters_in(text), ' ');
            lines[i] += " " + (column == 0 ? text + gap : gap + text) + " |";
        }
        rule += std::string(width + 1, '-') + (column == 0 ? "-|" : ":|");
    }
    lines.insert(lines.begin() + 1, rule);
    std::string table;
    for (const std::string& line : lines) table += line + "\n";
    return table;
}

std::string times(double ratio) { return fmt::format("{:.2f}×", ratio); }

Row row_for(const Report::Server& server, const Summary& sum) {
    if (sum.served == 0) return {server.name, "-"};
    return {server.name,
            fmt::format("{:.2f}", sum.prompt_seconds),
            fmt::format("{:.2f}", sum.generation_seconds),
            fmt::format("{:.2f}", sum.prompt_seconds + sum.generation_seconds),
            fmt::format("{} / {}", sum.prompt_tokens, sum.tokens),
            fmt::format("{:.1f}", sum.tokens_per_second()),
            sum.judged > 0 ? fmt::format("{}/{}", sum.correct, sum.judged) : "",
            sum.judged > 0 ? fmt::format("{}/{}", sum.right_fields, sum.fields) : "",
            sum.judged > 0 ? fmt::format("{:.1f}%", sum.percent(sum.right_fields)) : "",
            sum.gain ? times(sum.gain->generation) : "",
            sum.gain ? times(sum.gain->end_to_end) : "",
            sum.gain && server.own ? fmt::format("{}/{}", sum.identical, sum.cases) : ""};
}

// Nothing for a workload without expected answers or spans.
std::string accuracy_table(const Report& report, const std::vector<Summary>& sums) {
    if (sums[0].judged == 0 && sums[0].spans == 0) return "";
    std::vector<Row> rows = {{"accuracy", "invented keys", "unfinished", "rated fields", "AUROC", "true spans"}};
    for (std::size_t i = 0; i < sums.size(); ++i) {
        const Summary& sum = sums[i];
        if (sum.served == 0) continue;
        const std::optional<double> area = auroc(sum.rated);
        rows.push_back({report.servers[i].name, std::to_string(sum.invented_keys), std::to_string(sum.unfinished),
                        sum.rated.empty() ? "" : std::to_string(sum.rated.size()),
                        area ? fmt::format("{:.3f}", *area) : "",
                        sum.spans > 0 ? fmt::format("{}/{}", sum.true_spans, sum.spans) : ""});
    }
    std::string text = rows.size() > 1 ? "\n" + lay_out(rows) : "";
    if (const Summary& sum = sums[0]; sum.null_fields > 0) {
        text += fmt::format("\nAnswering null everywhere gets {}/{} fields right, {:.1f}%.\n", sum.null_fields,
                            sum.fields, sum.percent(sum.null_fields));
    }
    return text;
}

std::string group_table(const Report& report, const Results& results) {
    std::vector<Row> rows = {{"gain in tokens/s over"}};
    for (std::size_t i = 1; i < report.servers.size(); ++i) rows.push_back({report.servers[i].name});
    for (const std::string& group : groups_of(results.workload)) {
        rows[0].push_back(group);
        const std::vector<Summary> sums = summarize(results, group);
        for (std::size_t i = 1; i < sums.size(); ++i)
            rows[i].push_back(sums[i].gain ? times(sums[i].gain->per_token) : "-");
    }
    return rows.size() > 1 && rows[0].size() > 2 ? "\n" + lay_out(rows) : "";
}

}  // namespace

std::vector<std::string> Report::conditions() const {
    std::vector<std::string> lines;
    for (const Server& server : servers) {
        if (server.own) continue;
        lines.push_back(fmt::format("Instruction set of {}: {}", server.name,
                                    server.instruction_set.empty() ? "not stated" : server.instruction_set));
    }
    if (extra_body != "{}") lines.push_back("Added to every request: " + extra_body);
    return lines;
}

std::string render_table(const Report& report, const Results& results) {
    const std::vector<Summary> sums = summarize(results);
    std::vector<Row> rows = {{fmt::format("{} ({})", results.workload.name, results.workload.cases.size()), "prompt s",
                              "generation s", "total s", "tokens in / out", "tokens/s", "correct", "fields", "right",
                              "gain", "total gain", "identical"}};
    std::string notes;
    for (std::size_t i = 0; i < sums.size(); ++i) {
        const Summary& sum = sums[i];
        const std::string& name = report.servers[i].name;
        rows.push_back(row_for(report.servers[i], sum));
        if (sum.served == 0) {
            notes += fmt::format("\n{} cannot serve this workload: {}\n", name, sum.problem);
        } else if (sum.served < sum.cases) {
            notes += fmt::format("\n{} failed {} of {} requests, and its times and gains cover the rest: {}\n", name,
                                 sum.cases - sum.served, sum.cases, sum.problem);
        }
    }
    return lay_out(rows) + accuracy_table(report, sums) + group_table(report, results) + notes;
}

}  // namespace surefoot::bench
