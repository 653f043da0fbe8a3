#include <algorithm>
#include <string_view>

#include <fmt/core.h>

#include "base/utf8.h"
#include "bench/report.h"
#include "bench/summary.h"

namespace surefoot::bench {
namespace {

// In pixels.
constexpr int chart_width = 960;
constexpr int margin = 16;
constexpr int line_height = 24;
constexpr int bars_left = 220;
constexpr int longest_bar = 430;

constexpr const char* own_colour = "#1f6fb2";
constexpr const char* peer_colour = "#777777";
constexpr double prompt_opacity = 0.3;

std::string escaped(std::string_view text) {
    std::string out;
    for (const char c : to_valid_utf8(text)) {
        const bool control = static_cast<unsigned char>(c) < 0x20;
        out += c == '&' ? "&amp;" : c == '<' ? "&lt;" : c == '>' ? "&gt;" : std::string(1, control ? ' ' : c);
    }
    return out;
}

std::string label(double x, int y, std::string_view text, std::string_view attributes = "") {
    return fmt::format("<text x=\"{:.0f}\" y=\"{}\"{}>{}</text>\n", x, y, attributes, escaped(text));
}

std::string bar(double x, int y, double length, const char* colour, double opacity) {
    return fmt::format("<rect x=\"{:.1f}\" y=\"{}\" width=\"{:.1f}\" height=\"16\" fill=\"{}\" opacity=\"{}\"/>\n", x,
                       y - 13, length, colour, opacity);
}

double mean(double seconds, const Summary& sum) {
    return seconds / static_cast<double>(std::max<std::size_t>(sum.served, 1));
}

// Each workload has its own scale. `y` is the baseline of the last line drawn.
std::string panel(const Report& report, const Results& results, int& y) {
    const std::vector<Summary> sums = summarize(results);
    double longest = 1e-9;
    for (const Summary& sum : sums) longest = std::max(longest, mean(sum.prompt_seconds + sum.generation_seconds, sum));
    const double scale = longest_bar / longest;

    y += line_height * 3 / 2;
    const std::string baseline =
        sums[0].null_fields == 0
            ? ""
            : fmt::format("; null everywhere gets {:.0f}% of fields right", sums[0].percent(sums[0].null_fields));
    std::string svg = label(
        margin, y, fmt::format("{} ({} requests{})", results.workload.name, results.workload.cases.size(), baseline),
        " font-weight=\"bold\"");
    for (std::size_t i = 0; i < sums.size(); ++i) {
        const Summary& sum = sums[i];
        y += line_height;
        svg += label(bars_left - 8, y, report.servers[i].name, " text-anchor=\"end\"");
        if (sum.served == 0) {
            svg += label(bars_left, y, "cannot serve this workload", " font-style=\"italic\"");
            continue;
        }
        const char* colour = report.servers[i].own ? own_colour : peer_colour;
        const double generation = mean(sum.generation_seconds, sum);
        const double prompt = mean(sum.prompt_seconds, sum);
        std::string figures = fmt::format("{:.2f} + {:.2f} s", generation, prompt);
        if (sum.judged > 0) figures += fmt::format(", {:.0f}% of fields right", sum.percent(sum.right_fields));
        if (sum.served < sum.cases) figures += fmt::format(", {} failed", sum.cases - sum.served);
        svg += bar(bars_left, y, scale * generation, colour, 1);
        svg += bar(bars_left + scale * generation, y, scale * prompt, colour, prompt_opacity);
        svg += label(bars_left + scale * (generation + prompt) + 8, y, figures);
    }
    return svg;
}

}  // namespace

std::string render_chart(const Report& report) {
    int y = margin + line_height / 2;
    std::string body = label(margin, y, report.model, " font-size=\"16\" font-weight=\"bold\"");
    y += line_height;
    body += label(margin, y, "Mean seconds for a request: generation (dark) + prompt (light). Shorter is better.");
    for (const Results& results : report.workloads) body += panel(report, results, y);
    y += line_height / 2;
    for (const std::string& line : report.conditions())
        body += label(margin, y += line_height, line, " font-size=\"11\"");
    return fmt::format(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{0}\" height=\"{1}\" viewBox=\"0 0 {0} {1}\" "
        "font-family=\"sans-serif\" font-size=\"13\" fill=\"#222222\">\n<desc>{2}</desc>\n"
        "<rect width=\"{0}\" height=\"{1}\" fill=\"white\"/>\n{3}</svg>\n",
        chart_width, y + margin, escaped(report.machine), body);
}

}  // namespace surefoot::bench
