#include "engine/step.h"

#include <algorithm>
#include <array>
#include <utility>

#include "engine/chunking.h"
#include "model/prefill.h"

namespace surefoot {
namespace {

constexpr std::size_t longest_draft = 48;

// One sequence's part of a step.
struct Work : Chunk {
    Draft draft;
    std::size_t first_row = 0;  // the input whose logits follow the sequence's last token
    std::size_t accepted = 0;
    std::size_t sampled = 0;  // rows whose logits were used
    bool backtracked = false;

    bool generates() const { return scheduled == pending && !running->failure; }
    std::size_t drafted() const { return draft.proposal.length; }
};

class Step {
public:
    Step(Decoder& decoder, Speculator* speculator) : decoder_(decoder), speculator_(speculator) {}

    bool run(std::span<RunningSequence* const> sequences) {
        schedule(sequences);
        if (speculator_ != nullptr) {
            each_generating(&Step::draft);
            plan();
        }
        if (!forward()) return false;
        each_generating(&Step::verify);
        if (speculator_ != nullptr) each_generating(&Step::fast_forward);
        commit();
        return true;
    }

private:
    void schedule(std::span<RunningSequence* const> sequences) {
        for (const Chunk& chunk : schedule_chunks(decoder_, sequences)) {
            works_.push_back({chunk});
            tokens_ += chunk.scheduled;
            generating_ += works_.back().generates() ? 1 : 0;
        }
    }

    void draft(Work& work) {
        RunningSequence& running = *work.running;
        Sequence& sequence = running.sequence;
        if (!sequence.guide().can_draft() || sequence.room() == 1) return;
        const double model_ms_before = speculator_->draft_model_ms();
        running.timer.as_overhead([&] {
            const Request& request = sequence.request();
            if (!running.speculation) {
                running.speculation =
                    speculator_->start(request.prompt.tokens, sequence.generated().size() + sequence.room(),
                                       request.sampling, request.hints);
            }
            work.draft = speculator_->draft(*running.speculation, sequence.tokens(), sequence.guide(),
                                            {.length = std::min(longest_draft, sequence.room() - 1),
                                             .tokens = tokens_,
                                             .sequences = generating_,
                                             .every_row = sequence.needs_every_row(running.processor)});
        });
        running.timer.attribute_to_draft_model(speculator_->draft_model_ms() - model_ms_before);
        work.draft.proposal.recomputed = work.pending;
    }

    void plan() {
        const Stopwatch watch(decoder_.clock());
        std::vector<Proposal*> proposals;
        for (Work& work : works_) {
            if (work.generates()) proposals.push_back(&work.draft.proposal);
        }
        const Decoder::Shape& shape = decoder_.shape();
        speculator_->planner().plan(proposals, tokens_, std::min(shape.batch - tokens_, shape.outputs - generating_));
        const double ms_each = watch.ms() / static_cast<double>(works_.size());
        for (Work& work : works_) {
            work.running->timer.add_overhead(ms_each);
            checkpoint_before_draft(decoder_, work.running->slot, work.draft.proposal, speculator_->planner());
        }
    }

    // A row needs no logits when the token after it is forced.
    void add_inputs(Work& work) {
        RunningSequence& running = *work.running;
        bool wants_logits = false;
        // First, since the constraint may throw.
        if (work.generates()) {
            running.timer.as_overhead([&] {
                wants_logits =
                    !running.sequence.guide().forced() || running.sequence.needs_every_row(running.processor);
            });
        }
        add_chunk(batch_, decoder_, running.slot, running.sequence.tokens(), work.scheduled);
        if (!work.generates()) return;
        work.first_row = batch_.size() - 1;
        batch_.back().wants_logits = wants_logits;
        for (std::size_t i = 0; i < work.drafted(); ++i)
            batch_.push_back({running.slot, work.draft.tokens[i], work.draft.proposal.tokens[i].wants_logits});
    }

    bool forward() {
        for (Work& work : works_) guarded(work, &Step::add_inputs);
        if (batch_.empty()) return true;
        const Stopwatch watch(decoder_.clock());
        try {
            if (!decoder_.forward(batch_)) return false;
        } catch (...) {
            for (Work& work : works_) work.running->failure = std::current_exception();
            return true;
        }
        const double ms = watch.ms();
        if (speculator_ != nullptr) speculator_->record_pass(batch_.size(), ms);
        for (Work& work : works_) {
            if (!work.generates()) continue;
            work.running->timer.count_step(std::span(work.draft.origins).first(work.drafted()), batch_.size(), ms);
        }
        return true;
    }

    // Picks row by row as plain decoding would, until a pick differs from the draft.
    void verify(Work& work) {
        RunningSequence& running = *work.running;
        Sequence& sequence = running.sequence;
        for (std::size_t depth = 0;; ++depth) {
            const std::size_t row = work.first_row + depth;
            const std::optional<Token> forced = sequence.guide().forced();
            Generated pick = batch_[row].wants_logits ? sequence.select(decoder_.logits(row), running.processor)
                                                      : Generated{.token = forced.value_or(0)};
            work.sampled += batch_[row].wants_logits ? 1 : 0;
            const bool accepted = depth < work.drafted() && pick.token == work.draft.tokens[depth];
            if (accepted) pick.origin = work.draft.origins[depth];
            if (forced && speculator_ != nullptr) pick.origin = Origin::Forced;
            if (running.speculation) speculator_->learn(*running.speculation, work.draft, depth, pick.token);
            if (!append(work, std::move(pick)) || !accepted) return;
            ++work.accepted;
        }
    }

    // Appends what the constraint dictates. The next step feeds it, and an answer that ends here needs no next step.
    void fast_forward(Work& work) {
        RunningSequence& running = *work.running;
        if (running.sequence.finish() || running.sequence.needs_every_row(running.processor)) return;
        for (bool going = true; going;) {
            std::optional<Token> forced;
            running.timer.as_overhead([&] { forced = running.sequence.guide().forced(); });
            going = forced && append(work, {.token = *forced, .origin = Origin::Forced});
        }
    }

    // Returns whether the sequence goes on from this token.
    static bool append(Work& work, Generated token) {
        Sequence& sequence = work.running->sequence;
        const std::size_t backtracks = sequence.backtracks();
        sequence.append(std::move(token), work.running->processor);
        work.backtracked |= sequence.backtracks() != backtracks;
        return !sequence.finish() && !work.backtracked;
    }

    // Takes rejected tokens out of the cache, and those past the end of the turn.
    void commit() {
        std::size_t kept = tokens_;
        std::size_t sampled = 0;
        for (Work& work : works_) {
            RunningSequence& running = *work.running;
            const TokenSpan tokens = running.sequence.tokens();
            if (running.sequence.finish()) {
                decoder_.truncate(running.slot, common_prefix(decoder_.tokens(running.slot), tokens));
            } else {
                rewind_slot(decoder_, running.slot, tokens);
            }
            running.checkpoints.take_if_due(decoder_, running.slot);
            if (work.backtracked) running.speculation.reset();
            kept += work.accepted;
            sampled += work.sampled;
        }
        if (speculator_ != nullptr && sampled > 0 && !works_.back().is_prefill())
            speculator_->planner().record_step(generating_, batch_.size(), kept, sampled);
    }

    void guarded(Work& work, void (Step::*phase)(Work&)) {
        if (work.running->failure) return;
        try {
            (this->*phase)(work);
        } catch (...) {
            work.running->failure = std::current_exception();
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

bool step(Decoder& decoder, Speculator* speculator, std::span<RunningSequence* const> sequences) {
    return sequences.empty() || Step(decoder, speculator).run(sequences);
}

Token generate_next_token_with(Decoder& decoder, Slot slot, Sequence& sequence, const LogitsProcessor& processor) {
    if (sequence.finish()) throw Error(ErrorCode::InvalidInput, "the sequence has finished");
    rewind_slot(decoder, slot, sequence.tokens());
    RunningSequence running{
        .sequence = sequence, .timer = SequenceTimer(decoder.clock()), .slot = slot, .processor = processor};
    const std::array sequences{&running};
    // A step that prefills or backtracks adds no token.
    for (bool added = false; !added;) {
        const std::size_t before = sequence.tokens().size();
        if (!step(decoder, nullptr, sequences)) throw Error(ErrorCode::ContextOverflow, "the cache is full");
        if (running.failure) std::rethrow_exception(running.failure);
        added = sequence.tokens().size() > before;
    }
    return sequence.tokens().back();
}

}  // namespace surefoot
