#include "speculative/speculator.h"

#include <algorithm>
#include <queue>
#include <tuple>
#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "speculative/history_drafter.h"
#include "speculative/json_drafter.h"

namespace surefoot {
namespace {

constexpr std::size_t remembered_bytes = std::size_t{1} << 18;
constexpr std::size_t bytes_per_token = 5;  // a generous average
// No guess is certain, and the planner relies on that to tell guesses from forced tokens.
constexpr double highest_rate = 0.99;

// A node that the draft could take next.
struct Bud {
    double acceptance;
    DraftNode node;
    bool on_trunk;

    // A forced token ties with its parent, and must come straight after it.
    bool operator<(const Bud& other) const {
        return std::tuple(acceptance, node.origin == Origin::Forced) <
               std::tuple(other.acceptance, other.node.origin == Origin::Forced);
    }
};

void ask(std::unique_ptr<Drafter>& drafter, const Situation& situation, std::vector<Guess>& guesses) {
    try {
        if (drafter) drafter->guess(situation, guesses);
    } catch (...) {
        log(LogLevel::Warning,
            std::string("a drafter failed and is left out of this request: ") + current_error().what());
        drafter.reset();
    }
}

}  // namespace

Speculator::Speculator(const Decoder& target, SpeculatorOptions options)
    : vocabulary_(target.vocabulary()),
      draft_models_(std::move(options.draft_models)),
      extra_drafter_(std::move(options.extra_drafter)),
      trees_(options.trees && target.shape().trees && !target.shape().recurrent),
      planner_(target.shape().recurrent),
      speller_(vocabulary_),
      earlier_answers_(remembered_bytes),
      recycling_{options.warm_start ? std::move(*options.warm_start)
                                    : SuccessorTable::for_vocabulary(vocabulary_->size())} {}

std::unique_ptr<Speculation> Speculator::start(TokenSpan prompt, std::size_t max_tokens, const Sampling& sampling,
                                               const Hints& hints, bool contributes) {
    auto speculation = std::make_unique<Speculation>();
    speculation->tokens_.assign(prompt.begin(), prompt.end());
    speculation->text_ = hints.prediction.substr(0, most_prediction_bytes) + vocabulary_->decode(prompt);
    const std::size_t bytes = speculation->text_.size();

    Passage passage(*vocabulary_, prompt);
    auto& drafters = speculation->drafters_;
    drafters.push_back(
        std::make_unique<HistoryDrafter>(speller_, earlier_answers_, bytes, bytes + max_tokens * bytes_per_token));
    drafters.push_back(
        std::make_unique<ChoiceDrafter>(*vocabulary_, recent_choices_, std::string(passage.lower_message())));
    drafters.push_back(std::make_unique<JsonDrafter>(speller_, std::move(passage), bytes, hints.keys));
    if (extra_drafter_) drafters.push_back(extra_drafter_());
    speculation->recycler_ =
        std::make_unique<RecyclingDrafter>(recycling_, contributes, prompt, max_tokens, sampling.sampler);
    for (const auto& model : draft_models_) speculation->models_.push_back(model->drafter(sampling, prompt.size()));
    return speculation;
}

// The legal tokens that were guessed, by falling rate.
std::vector<Choice> Speculator::choose(Speculation& speculation, Situation situation, std::vector<Guess>& guesses) {
    std::vector<Choice> choices;
    std::vector<Guess> proposed;
    const auto take_proposed = [&] {
        for (const Guess& guess : std::exchange(proposed, {})) {
            if (!vocabulary_->contains(guess.token) || !situation.allows(guess.token)) continue;
            guesses.push_back(guess);
            const Choice choice{guess.token, guess.origin, std::min(rates_.rate(guess), highest_rate)};
            const auto same = std::ranges::find(choices, guess.token, &Choice::token);
            if (same == choices.end()) {
                choices.push_back(choice);
            } else if (choice.rate > same->rate) {
                *same = choice;
            }
            situation.best_rate = std::max(situation.best_rate, choice.rate);
        }
        situation.choices = choices;
    };
    for (std::unique_ptr<Drafter>& drafter : speculation.drafters_) ask(drafter, situation, proposed);
    take_proposed();
    speculation.recycler_->guess(situation, proposed);
    take_proposed();
    // Last, so that each knows which guess it has to beat.
    for (std::unique_ptr<Drafter>& model : speculation.models_) {
        ask(model, situation, proposed);
        take_proposed();
    }

    // Most drafters know nothing of each other, and only one token can come.
    std::ranges::stable_sort(choices, std::greater{}, &Choice::rate);
    double others = -situation.best_rate;
    for (const Choice& choice : choices) others += choice.rate;
    const double room = 1 - situation.best_rate;
    for (std::size_t i = 1; i < choices.size() && others > room; ++i) choices[i].rate *= room / others;
    return choices;
}

void Speculator::push(Speculation& speculation, Token token) const {
    speculation.tokens_.push_back(token);
    speculation.text_ += vocabulary_->piece(token);
}

Draft Speculator::draft(Speculation& speculation, TokenSpan tokens, Guide& guide, const Limits& limits) {
    for (const Token token : tokens.subspan(speculation.tokens_.size())) push(speculation, token);
    const std::size_t settled_bytes = speculation.text_.size();
    guide.mask();  // plain decoding needs this one too, so its failure is the request's own
    speculation.recycler_->begin_draft();
    Draft draft;
    draft.nodes[0].token = tokens.back();
    guide.look_ahead([&] { grow(draft, speculation, guide, limits); });
    speculation.tokens_.resize(tokens.size());
    speculation.text_.resize(settled_bytes);
    return draft;
}

// Adds the likeliest bud until none is worth verifying. The draft is sound wherever the guide throws.
void Speculator::grow(Draft& draft, Speculation& speculation, Guide& guide, const Limits& limits) {
    const std::size_t settled_tokens = speculation.tokens_.size();
    const std::size_t settled_bytes = speculation.text_.size();
    const std::size_t root_position = guide.position();
    const double saving_ms = planner_.saving_ms(limits.sequences);
    std::priority_queue<Bud> buds;
    for (Bud newest{1, {}, true};;) {
        const std::size_t node = draft.nodes.size() - 1;
        const std::optional<Token> forced = guide.forced();
        if (node > 0) draft.proposal.tokens.back().wants_logits = !forced || limits.every_row;
        if (node == limits.length) return;

        std::vector<Choice> choices{{forced.value_or(0)}};
        if (!forced) {
            choices = choose(speculation,
                             {.tokens = speculation.tokens_,
                              .text = speculation.text_,
                              .settled_bytes = settled_bytes,
                              .node = node,
                              .depth = newest.node.depth,
                              .on_trunk = newest.on_trunk,
                              .mask = guide.mask(),
                              .saving_ms = newest.acceptance * saving_ms,
                              .verify_ms = planner_.verify_ms(limits.tokens + node)},
                             draft.nodes.back().guesses);
        }
        for (std::size_t rank = 0; rank < choices.size() && (trees_ || rank == 0); ++rank) {
            const auto [token, origin, rate] = choices[rank];
            // An end token is never fed, so there is nothing to gain from drafting it.
            if (vocabulary_->is_end(token)) continue;
            buds.push(
                {newest.acceptance * rate, {token, origin, node, newest.node.depth + 1}, newest.on_trunk && rank == 0});
        }

        if (buds.empty()) return;
        newest = buds.top();
        buds.pop();
        const bool pays = newest.acceptance * saving_ms > planner_.least_verify_ms(limits.tokens + node);
        if (!pays && newest.node.origin != Origin::Forced) return;
        draft.nodes.push_back(newest.node);
        draft.proposal.tokens.push_back({newest.acceptance});

        speculation.tokens_.resize(settled_tokens);
        speculation.text_.resize(settled_bytes);
        guide.go_back(root_position);
        for (const Token token : draft.tokens_to(node + 1)) {
            push(speculation, token);
            guide.advance(token);
        }
    }
}

void Speculator::recycle(Speculation& speculation, const Draft& draft, std::size_t node,
                         std::span<const float> logits) {
    const Tokens context = joined_ending(speculation.tokens_, draft.tokens_to(node), SuccessorTable::longest_context);
    speculation.recycler_->recycle(node, draft.nodes[node].parent, context, successors_in(logits));
}

// Every guess is scored, also those that were not chosen or not verified. So a low acceptance rate can recover at
// no cost.
void Speculator::learn(Speculation& speculation, const Draft& draft, std::size_t node, Token picked) {
    speculation.recycler_->learn(node, picked);
    const std::vector<Guess>& guesses = draft.nodes[node].guesses;
    if (guesses.empty()) return;
    for (const Guess& guess : guesses) rates_.record(guess, guess.token == picked);
    for (const auto* drafters : {&speculation.drafters_, &speculation.models_}) {
        for (const std::unique_ptr<Drafter>& drafter : *drafters) {
            if (drafter) drafter->learn(node, picked);
        }
    }
}

void Speculator::remember(TokenSpan answer) { earlier_answers_.append(vocabulary_->decode(answer)); }

void Speculator::record_pass(std::size_t tokens, double ms) {
    planner_.record_pass(tokens, ms);
    for (const auto& model : draft_models_) model->record_target_pass(ms);
}

double Speculator::draft_model_ms() const {
    double ms = 0;
    for (const auto& model : draft_models_) ms += model->spent_ms();
    return ms;
}

}  // namespace surefoot
