#include "engine/step.h"

#include <algorithm>
#include <array>
#include <utility>

namespace surefoot {
namespace {

constexpr std::size_t longest_draft = 48;
// Prompt tokens in one step. They are fewer while other sequences wait for their next token.
constexpr std::size_t chunk_alone = 256;
constexpr std::size_t chunk_in_company = 64;
// A lane with more tokens than this to catch up on is reading a prompt.
constexpr std::size_t short_run = 16;

// One lane's part of a step.
struct Work {
    Lane* lane = nullptr;
    std::size_t pending = 0;  // tokens of the sequence that its slot lacks
    std::size_t fed = 0;      // of them, in this step
    Draft draft;
    std::size_t first_row = 0;  // the input whose logits follow the sequence's last token
    std::size_t accepted = 0;
    std::size_t decisions = 0;
    bool went_back = false;

    bool generates() const { return fed == pending && !lane->failure; }
    std::size_t drafted() const { return draft.offer.length; }
};

class Step {
public:
    Step(Decoder& decoder, Speculator* speculator) : decoder_(decoder), speculator_(speculator) {}

    bool run(std::span<Lane* const> lanes) {
        gather(lanes);
        if (speculator_ != nullptr) {
            each_generating(&Step::draft);
            plan();
        }
        if (!forward()) return false;
        each_generating(&Step::select);
        if (speculator_ != nullptr) each_generating(&Step::force);
        commit();
        return true;
    }

private:
    // Verifies a draft: picks row by row as plain decoding would, until a pick differs from the draft.
    void select(Work& work) {
        Sequence& sequence = work.lane->sequence;
        for (std::size_t depth = 0;; ++depth) {
            const std::size_t row = work.first_row + depth;
            const std::optional<Token> forced = sequence.guide().forced();
            Generated pick = batch_[row].wants_logits ? sequence.select(decoder_.logits(row), work.lane->processor)
                                                      : Generated{.token = forced.value_or(0)};
            work.decisions += batch_[row].wants_logits ? 1 : 0;
            const bool accepted = depth < work.drafted() && pick.token == work.draft.tokens[depth];
            if (accepted) pick.origin = work.draft.origins[depth];
            if (forced && speculator_ != nullptr) pick.origin = Origin::Forced;
            if (work.lane->speculation) speculator_->learn(*work.lane->speculation, work.draft, depth, pick.token);
            if (!append(work, std::move(pick)) || !accepted) return;
            ++work.accepted;
        }
    }

    // Appends what the constraint dictates. The next step feeds it, and an answer that ends here needs no next step.
    void force(Work& work) {
        Sequence& sequence = work.lane->sequence;
        if (sequence.finish() || sequence.needs_every_row(work.lane->processor)) return;
        for (bool going = true; going;) {
            const Stopwatch watch;
            const std::optional<Token> forced = sequence.guide().forced();
            work.lane->timings.overhead_ms += watch.ms();
            going = forced && append(work, {.token = *forced, .origin = Origin::Forced});
        }
    }

    // Returns whether the sequence goes on from this token.
    static bool append(Work& work, Generated token) {
        Sequence& sequence = work.lane->sequence;
        const std::size_t backtracks = sequence.backtracks();
        sequence.append(std::move(token), work.lane->processor);
        work.went_back |= sequence.backtracks() != backtracks;
        return !sequence.finish() && !work.went_back;
    }

    // Decides how many of its pending tokens each lane feeds. Short runs go first, and prompts share the rest.
    void gather(std::span<Lane* const> lanes) {
        for (Lane* lane : lanes) {
            works_.push_back({lane, lane->sequence.tokens().size() - decoder_.tokens(lane->slot).size()});
        }
        std::ranges::stable_sort(works_, {}, &Work::pending);
        const bool company = std::ranges::any_of(works_, [](const Work& work) { return work.lane->timings.steps > 0; });
        std::size_t chunk = company && works_.size() > 1 ? chunk_in_company : chunk_alone;
        std::size_t waiting = works_.size();
        for (Work& work : works_) {
            const std::size_t share = work.pending <= short_run ? short_run : std::max<std::size_t>(chunk / waiting, 1);
            --waiting;
            work.fed = std::min({work.pending, share, decoder_.shape().batch - tokens_ - waiting});
            const std::size_t cached = decoder_.tokens(work.lane->slot).size();
            const auto landmark = std::ranges::upper_bound(work.lane->landmarks, cached);
            if (landmark != work.lane->landmarks.end()) work.fed = std::min(work.fed, *landmark - cached);
            if (work.pending > short_run) chunk -= std::min(chunk, work.fed);
            tokens_ += work.fed;
            generating_ += work.generates() ? 1 : 0;
        }
    }

    void draft(Work& work) {
        Lane& lane = *work.lane;
        Sequence& sequence = lane.sequence;
        if (!sequence.guide().can_draft() || sequence.room() == 1) return;
        const Stopwatch watch;
        const double model_ms_before = speculator_->draft_model_ms();
        const Request& request = sequence.request();
        if (!lane.speculation) {
            lane.speculation = speculator_->start(request.prompt.tokens, sequence.generated().size() + sequence.room(),
                                                  request.sampling, request.hints);
        }
        work.draft = speculator_->draft(*lane.speculation, sequence.tokens(), sequence.guide(),
                                        {.length = std::min(longest_draft, sequence.room() - 1),
                                         .tokens = tokens_,
                                         .sequences = generating_,
                                         .every_row = sequence.needs_every_row(lane.processor)});
        work.draft.offer.replayed = work.pending;
        const double model_ms = speculator_->draft_model_ms() - model_ms_before;
        lane.timings.draft_model_ms += model_ms;
        lane.timings.overhead_ms += watch.ms() - model_ms;
    }

    void plan() {
        const Stopwatch watch;
        std::vector<Offer*> offers;
        for (Work& work : works_) {
            if (work.generates()) offers.push_back(&work.draft.offer);
        }
        const Decoder::Shape& shape = decoder_.shape();
        speculator_->planner().plan(offers, tokens_, std::min(shape.batch - tokens_, shape.outputs - generating_));
        const double ms_each = watch.ms() / static_cast<double>(works_.size());
        for (Work& work : works_) {
            work.lane->timings.overhead_ms += ms_each;
            if (!shape.recurrent || work.drafted() == 0 || work.draft.offer.links[work.drafted() - 1].reach == 1)
                continue;
            const Stopwatch saving;
            decoder_.checkpoint(work.lane->slot, false);
            speculator_->planner().record_checkpoint(saving.ms());
        }
    }

    // Adds a lane's inputs. A row needs no logits when the token after it is forced.
    void add_inputs(Work& work) {
        Sequence& sequence = work.lane->sequence;
        const Slot slot = work.lane->slot;
        std::vector<Decoder::Input> inputs;
        for (const Token token : sequence.tokens().last(work.pending).first(work.fed)) inputs.push_back({slot, token});
        if (work.generates()) {
            const Stopwatch watch;
            const bool every_row = sequence.needs_every_row(work.lane->processor);
            inputs.back().wants_logits = !sequence.guide().forced() || every_row;
            for (std::size_t i = 0; i < work.drafted(); ++i) {
                inputs.push_back({slot, work.draft.tokens[i], work.draft.offer.links[i].decides});
            }
            work.lane->timings.overhead_ms += watch.ms();
        }
        work.first_row = batch_.size() + work.fed - 1;
        batch_.insert(batch_.end(), inputs.begin(), inputs.end());
    }

    bool forward() {
        for (Work& work : works_) guarded(work, &Step::add_inputs);
        if (batch_.empty()) return true;
        const Stopwatch watch;
        try {
            if (!decoder_.forward(batch_)) return false;
        } catch (...) {
            for (Work& work : works_) work.lane->failure = std::current_exception();
            return true;
        }
        const double ms = watch.ms();
        if (speculator_ != nullptr) speculator_->record_pass(batch_.size(), ms);
        for (Work& work : works_) {
            if (work.generates()) count(work, ms);
        }
        return true;
    }

    void count(Work& work, double pass_ms) const {
        Timings& timings = work.lane->timings;
        if (timings.steps++ == 0) {
            // The first draft rides with the end of the prompt, but its time belongs to the answer.
            const double draft_share = static_cast<double>(work.drafted()) / static_cast<double>(batch_.size());
            timings.prompt_ms =
                work.lane->clock.ms() - pass_ms * draft_share - timings.overhead_ms - timings.draft_model_ms;
        }
        for (std::size_t i = 0; i < work.drafted(); ++i)
            timings.draft_n += work.draft.origins[i] != Origin::Forced ? 1 : 0;
    }

    // Takes rejected tokens out of the cache, and those past the end of the turn.
    void commit() {
        std::size_t kept = tokens_;
        std::size_t decisions = 0;
        for (Work& work : works_) {
            Lane& lane = *work.lane;
            const TokenSpan tokens = lane.sequence.tokens();
            const std::size_t most = lane.sequence.finish() ? tokens.size() : tokens.size() - 1;
            decoder_.truncate(lane.slot, std::min(common_prefix(decoder_.tokens(lane.slot), tokens), most));
            if (std::ranges::binary_search(lane.landmarks, decoder_.tokens(lane.slot).size()))
                decoder_.checkpoint(lane.slot, true);
            if (work.went_back) lane.speculation.reset();
            kept += work.accepted;
            decisions += work.decisions;
        }
        if (speculator_ != nullptr && decisions > 0 && works_.back().pending <= short_run) {
            speculator_->planner().record_yield(generating_, batch_.size(), kept, decisions);
        }
    }

    void guarded(Work& work, void (Step::*phase)(Work&)) {
        if (work.lane->failure) return;
        try {
            (this->*phase)(work);
        } catch (...) {
            work.lane->failure = std::current_exception();
        }
    }

    void each_generating(void (Step::*phase)(Work&)) {
        for (Work& work : works_) {
            if (work.generates()) guarded(work, phase);
        }
    }

    Decoder& decoder_;
    Speculator* speculator_;
    std::vector<Work> works_;
    std::vector<Decoder::Input> batch_;
    std::size_t tokens_ = 0;  // in the batch before drafts
    std::size_t generating_ = 0;
};

}  // namespace

bool step(Decoder& decoder, Speculator* speculator, std::span<Lane* const> lanes) {
    return lanes.empty() || Step(decoder, speculator).run(lanes);
}

Token generate_next_token_with(Decoder& decoder, Slot slot, Sequence& sequence, const LogitsProcessor& processor) {
    if (sequence.finish()) throw Error(ErrorCode::InvalidInput, "the sequence has finished");
    const TokenSpan tokens = sequence.tokens();
    decoder.truncate(slot, std::min(common_prefix(decoder.tokens(slot), tokens), tokens.size() - 1));
    Lane lane{.sequence = sequence, .slot = slot, .processor = processor};
    const std::array lanes{&lane};
    // A step that sends the sequence back for another attempt adds no token.
    for (bool added = false; !added;) {
        const std::size_t before = sequence.tokens().size();
        if (!step(decoder, nullptr, lanes)) throw Error(ErrorCode::ContextOverflow, "the cache is full");
        if (lane.failure) std::rethrow_exception(lane.failure);
        added = sequence.tokens().size() > before;
    }
    return sequence.tokens().back();
}

}  // namespace surefoot
