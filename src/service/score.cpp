#include "service/score.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <numeric>
#include <set>
#include <utility>

#include <fmt/core.h>

#include "base/limits.h"
#include "base/text.h"

namespace surefoot {
namespace {

constexpr std::chrono::milliseconds score_poll(100);

double logprob_of(const std::vector<Generated>& tokens) {
    return std::accumulate(tokens.begin(), tokens.end(), 0.0,
                           [](double sum, const Generated& token) { return sum + token.logprob; });
}

// `request` with `more` after its prompt, which are all that is scored.
Request scoring(Request request, TokenSpan more) {
    request.scoring = {.from = request.prompt.size()};
    request.prompt.tokens.insert(request.prompt.tokens.end(), more.begin(), more.end());
    request.max_tokens = 0;
    request.reasoning.reset();
    return request;
}

Reply finished(Exchange exchange, const std::function<void(const Reply&)>& waiting) {
    while (!exchange.wait_until(std::chrono::steady_clock::now() + score_poll) || exchange.next())
        waiting(exchange.reply());
    if (std::ranges::any_of(exchange.reply().choices(), [](const auto& each) { return each.prompt.empty(); }))
        throw Error(ErrorCode::Busy, "the engine stopped before the text was scored");
    return exchange.reply();
}

// Where a longer choice begins with the tokens of another, its share is not that one's too.
void leave_out_longer(std::vector<ChoiceScore>& scores, const std::vector<Tokens>& tokens) {
    std::vector<std::size_t> order(scores.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, std::greater{}, [&](std::size_t index) { return tokens[index].size(); });
    for (const std::size_t index : order) {
        double taken = 0;
        for (std::size_t other = 0; other < scores.size(); ++other) {
            if (tokens[other].size() > tokens[index].size() &&
                common_prefix(tokens[other], tokens[index]) == tokens[index].size())
                taken += std::exp(scores[other].logprob - scores[index].logprob);
        }
        scores[index].logprob += std::log1p(-std::min(taken, 1 - 1e-9));
    }
}

}  // namespace

double TextScore::logprob() const { return logprob_of(tokens); }
double TextScore::perplexity() const { return std::exp(-logprob() / static_cast<double>(tokens.size())); }

TextScore score_text(Service& service, std::string_view text, const GenerationOptions& options,
                     const ScoreObserver& observer) {
    const Vocabulary& vocabulary = *service.engine().vocabulary();
    const Vocabulary::Framing& framing = vocabulary.framing();
    const Tokens opening = framing.add_bos && framing.bos ? Tokens{*framing.bos} : Tokens();
    Tokens tokens = opening;
    std::ranges::copy(vocabulary.encode_start(text), std::back_inserter(tokens));
    if (tokens.size() < 2) throw Error::at("text", "is too short: a first token has nothing to be predicted from");
    const std::size_t window = service.engine().context_length() - 1;
    if (window < 4) throw Error(ErrorCode::ContextOverflow, "scoring needs a larger " + mention("context"));

    TextScore score;
    for (std::size_t done = 1; done < tokens.size(); done = score.tokens.size() + 1) {
        Tokens before = done == 1 ? Tokens() : opening;
        const std::size_t shown = std::min(done, window / 2);
        std::ranges::copy(TokenSpan(tokens).subspan(done - shown, shown), std::back_inserter(before));
        const std::size_t count = std::min(window - before.size(), tokens.size() - done);
        CompiledRequest compiled =
            service.compiler().compile(CompletionRequest{{before}, {.adapter = options.adapter}});
        compiled.requests = {scoring(compiled.requests.at(0), TokenSpan(tokens).subspan(done, count))};
        const Reply reply = finished(service.start(std::move(compiled)), [&](const Reply& /*reply*/) {
            if (observer) observer(done, tokens.size());
        });
        std::ranges::copy(reply.first().prompt, std::back_inserter(score.tokens));
    }
    return score;
}

std::vector<ChoiceScore> score_choices(Service& service, std::variant<ChatRequest, CompletionRequest> request,
                                       const std::vector<std::string>& choices, const ScoreObserver& observer) {
    if (choices.empty() || choices.size() > limits::choices || std::ranges::count(choices, "") > 0 ||
        std::set(choices.begin(), choices.end()).size() < choices.size())
        throw Error::at("choices", fmt::format("must be 1 to {} different texts, none of them empty", limits::choices));
    auto* chat = std::get_if<ChatRequest>(&request);
    if (chat != nullptr) chat->thinking.enabled = false;
    const Request base =
        (chat != nullptr ? service.compile(*chat) : service.compiler().compile(std::get<CompletionRequest>(request)))
            .requests.at(0);
    if (base.prompt.tokens.empty()) throw Error::at("prompt", "is empty");

    // After "Answer:", a word comes with its space.
    const Vocabulary& vocabulary = *service.engine().vocabulary();
    const Token last = base.prompt.tokens.back();
    const std::string& piece = vocabulary.piece(last);
    const bool needs_space = !vocabulary.is_marker(last) && trim_right(piece) == piece;
    CompiledRequest compiled;
    std::vector<Tokens> tokens;
    for (const std::string& choice : choices) {
        service.compiler().require_room(choice.size());
        tokens.push_back(vocabulary.is_control(last)
                             ? vocabulary.encode_start(choice)
                             : vocabulary.encode(needs_space && trim_left(choice) == choice ? " " + choice : choice));
        compiled.requests.push_back(scoring(base, tokens.back()));
    }
    const Reply reply = finished(service.start(std::move(compiled)), [&](const Reply& so_far) {
        const auto done =
            std::ranges::count_if(so_far.choices(), [](const auto& each) { return each.finished.has_value(); });
        if (observer) observer(static_cast<std::size_t>(done), choices.size());
    });

    std::vector<ChoiceScore> scores;
    for (const Reply::Choice& scored : reply.choices())
        scores.push_back({choices[scores.size()], logprob_of(scored.prompt)});
    leave_out_longer(scores, tokens);
    const double best = std::ranges::max(scores, {}, &ChoiceScore::logprob).logprob;
    double total = 0;
    for (ChoiceScore& score : scores) total += score.probability = std::exp(score.logprob - best);
    for (ChoiceScore& score : scores) score.probability /= total;
    return scores;
}

}  // namespace surefoot
