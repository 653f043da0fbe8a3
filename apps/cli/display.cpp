#include "cli/display.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <utility>

#include <fmt/core.h>

#include "base/stopwatch.h"
#include "base/utf8.h"
#include "cli/console.h"
#include "cli/progress_bar.h"

namespace surefoot::cli {
namespace {

// Prints each token in the colour of its origin.
class Trace {
public:
    void add(const Generated& token, const Vocabulary& vocabulary) {
        if (!vocabulary.is_end(token.token)) print_note(paint(token.origin, utf8_.push(vocabulary.piece(token.token))));
    }

    void finish() {
        std::string legend = utf8_.finish() + "\n";
        for (std::size_t i = 0; i < origin_count; ++i) legend += paint(static_cast<Origin>(i), styles.at(i).name) + " ";
        print_note(legend + "\n");
    }

private:
    struct Style {
        const char* name;
        int colour;
    };
    static constexpr std::array<Style, origin_count> styles{
        {{"sampled", 39}, {"forced", 34}, {"history", 32}, {"grammar", 36}, {"draft model", 35}, {"recycled", 33}}};

    std::string paint(Origin origin, const std::string& text) const {
        const Style& style = styles.at(static_cast<std::size_t>(origin));
        if (text.empty()) return text;
        return plain_ ? fmt::format("[{}:{}]", style.name[0], text)
                      : fmt::format("\x1b[{}m{}\x1b[0m", style.colour, text);
    }

    Utf8Stream utf8_;
    bool plain_ = std::getenv("NO_COLOR") != nullptr;
};

std::string verdict_on_speculation(const Timings& timings, bool speculates) {
    if (!speculates) return "speculation is off";
    const auto steps = static_cast<double>(timings.steps);
    const double cost = steps + timings.token_cost * static_cast<double>(timings.forced_n + timings.draft_n);
    const double share = timings.predicted_ms > 0 ? 1 / timings.predicted_ms : 0;
    const double gain = static_cast<double>(timings.predicted_n) / std::max(cost, 1.0) *
                        (1 - (timings.overhead_ms + timings.draft_model_ms) * share);
    std::string line =
        gain >= 1.05 ? fmt::format("speculation paid, about {:.1f}x: ", gain) : "speculation did not pay: ";
    line += fmt::format("{} tokens were forced, and ", timings.forced_n);
    line += timings.draft_n > 0 ? fmt::format("{} of {} guesses were right", timings.draft_n_accepted, timings.draft_n)
                                : "no guess was likely enough";
    line += fmt::format(", at {:.2f} of a step each; drafting, masks and planning took {:.1f}% of the time",
                        timings.token_cost, 100 * timings.overhead_ms * share);
    if (timings.draft_model_ms > 0)
        line += fmt::format(", and the draft model {:.1f}%", 100 * timings.draft_model_ms * share);
    return line;
}

const char* cause_of(Cut cut) {
    switch (cut) {
        case Cut::TokenLimit: return "by --max-tokens";
        case Cut::Context: return "by the end of the context; raise --ctx";
        case Cut::StopString: return "by --stop";
        case Cut::Loop: break;
    }
    return "because the model was caught in a loop; if the data really repeats, use --no-stop-loops";
}

}  // namespace

std::string describe(const Timings& timings, const Engine& engine) {
    std::string text =
        fmt::format("prompt: {} tokens in {:.0f} ms, {:.1f} tokens/s; {} more came from the cache\n", timings.prompt_n,
                    timings.prompt_ms, per_second(timings.prompt_n, timings.prompt_ms), timings.cache_n);
    text += fmt::format(
        "answer: {} tokens in {:.0f} ms, {:.1f} tokens/s; {} steps, {:.2f} tokens a step", timings.predicted_n,
        timings.predicted_ms, per_second(timings.predicted_n, timings.predicted_ms), timings.steps,
        static_cast<double>(timings.predicted_n) / static_cast<double>(std::max<std::size_t>(timings.steps, 1)));
    if (timings.retries > 0) text += fmt::format("; {} retries", timings.retries);
    return fmt::format("{}\n{}\nbatch invariance: {}\n", text, verdict_on_speculation(timings, engine.speculates()),
                       engine.batch_invariant() ? "yes, the logits have the same bits in any batch"
                                                : "no, so near-ties may fall differently in another batch");
}

void show_answer(Exchange& exchange, const Engine& engine, const RequestFlags& flags) {
    // On a terminal, the trace is the answer.
    const bool print_answer = !flags.trace || isatty(STDOUT_FILENO) == 0 || isatty(STDERR_FILENO) == 0;
    Trace trace;
    bool thinking = false;
    const auto show = [&](const ReplyEvent& event) {
        if (const auto* more = event.as<TokensDelta>(); more != nullptr && flags.trace) {
            for (const Generated& token : more->tokens) trace.add(token, *engine.vocabulary());
        }
        if (const auto* more = event.as<ReasoningDelta>(); more != nullptr && !flags.trace) {
            print_note(more->text);
            thinking = true;
        }
        const auto* more = event.as<TextDelta>();
        if ((more != nullptr || event.as<Finished>() != nullptr) && std::exchange(thinking, false)) print_note("\n\n");
        if (more != nullptr && print_answer) print_result(more->text);
    };
    const Reply::Choice& answer = exchange.reply().first();
    try {
        exchange.await_prefill(show_prefill);
        while (const std::optional<ReplyEvents> events = exchange.next()) std::ranges::for_each(*events, show);
    } catch (const Error&) {
        if (!answer.text.empty()) print_note("\n");
        throw;
    }
    if (print_answer) print_result("\n");
    if (flags.trace) trace.finish();
    if (answer.finished && answer.finished->cut)
        print_note(
            fmt::format("finish reason: length; the answer was cut short {}\n", cause_of(*answer.finished->cut)));
    if (flags.stats) print_note(describe(exchange.reply().timings(), engine));
}

}  // namespace surefoot::cli
