#include "engine/step.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <utility>

#include "engine/chunking.h"
#include "model/prefill.h"

namespace surefoot {
namespace {

constexpr std::size_t longest_draft = 48;

// How long a mask may hold a step before it is computed aside: with others in it, and with none but newcomers waiting.
constexpr std::chrono::milliseconds shared_patience(20);
constexpr std::chrono::milliseconds lone_patience(300);

// A step waits this long for work aside, which mostly spares the sequence sitting it out.
std::chrono::steady_clock::time_point after_grace() {
    return std::chrono::steady_clock::now() + std::chrono::milliseconds(1);
}

// One sequence's part of a step.
struct Work : Chunk {
    Draft draft;
    bool has_draft = false;
    std::vector<std::size_t> rows;  // in the batch, of the root and of each planned node, if it generates
    std::size_t first_scored = 0;   // in the batch
    std::size_t node = 0;           // the last that was accepted
    bool backtracked = false;
    std::size_t sampled = 0;  // rows whose logits were used

    bool generates() const { return scheduled == pending && !running->failure && !running->aside.is_busy(); }
};

class Step {
public:
    Step(Decoder& decoder, Speculator* speculator) : decoder_(decoder), speculator_(speculator) {}

    bool run(std::span<RunningSequence* const> sequences) {
        sequences_ = sequences;
        std::vector<RunningSequence*> ready = gather();
        if (!read_tile(ready)) return false;
        if (ready.empty()) return true;
        schedule(ready);
        if (speculator_ != nullptr) {
            each_generating(&Step::draft);
            plan();
        }
        if (!forward()) return false;
        for (Work& work : works_) guarded(work, &Step::score);
        each_generating(&Step::recycle);
        each_generating(&Step::verify);
        if (speculator_ != nullptr) each_generating(&Step::fast_forward);
        commit();
        return true;
    }

private:
    bool is_shared() const { return sequences_.size() > 1; }
    std::chrono::milliseconds patience() const { return is_shared() ? shared_patience : lone_patience; }

    bool is_slow(RunningSequence& running) const {
        if (!is_shared()) running.aside.forgive(running.timer.overhead_ms());
        return running.may_step_aside && running.sequence.request().grammar &&
               running.aside.is_slow(running.timer.overhead_ms());
    }

    // Whether the sequence's next mask is at hand, or quickly so.
    bool has_mask(RunningSequence& running) const {
        Guide& guide = running.sequence.guide();
        if (!running.may_step_aside || guide.knows_mask()) return true;
        if (is_slow(running)) return false;
        running.timer.as_overhead([&] {
            if (!guide.has_mask_within(patience())) running.aside.mark_slow();
        });
        return guide.knows_mask();
    }

    // Takes back the sequences whose work aside has ended, and returns those that can take part.
    std::vector<RunningSequence*> gather() {
        const auto goes_on = [](const RunningSequence& running) {
            return !running.aside.is_busy() && !running.failure && !running.sequence.finish();
        };
        bool started = false;
        for (RunningSequence* running : sequences_) {
            guarded(*running, [&] { take_back(*running, {}); });
            if (!goes_on(*running) || has_mask(*running)) continue;
            guarded(*running, [&] { running->aside.start([&guide = running->sequence.guide()] { guide.mask(); }); });
            started = true;
        }
        const bool idle = std::ranges::none_of(sequences_, [&](const auto* running) { return goes_on(*running); });
        const auto deadline = started || idle ? after_grace() : std::chrono::steady_clock::time_point();
        std::vector<RunningSequence*> ready;
        for (RunningSequence* running : sequences_) {
            guarded(*running, [&] { take_back(*running, deadline); });
            if (goes_on(*running) && (!running->may_step_aside || running->sequence.guide().knows_mask()))
                ready.push_back(running);
        }
        return ready;
    }

    void take_back(RunningSequence& running, std::chrono::steady_clock::time_point deadline) {
        if (!running.aside.is_busy() || !running.aside.has_ended_by(deadline)) return;
        // The slot may lag behind an append that outlasted its step.
        if (std::exchange(running.appends_aside, false)) settle_slot(running, true);
        running.aside.collect();
    }

    // An image's tile takes a pass of its own, and a step has one. The others who are at a tile sit it out.
    bool read_tile(std::vector<RunningSequence*>& ready) {
        const auto tile_at = [this](const RunningSequence* running) {
            const std::size_t held = decoder_.tokens(running->slot).size();
            const PlacedTile* next = running->sequence.request().prompt.tile_from(held);
            return next != nullptr && next->begin == held ? next->tile.get() : nullptr;
        };
        bool has_room = true;
        if (const auto first = std::ranges::find_if(ready, tile_at); first != ready.end())
            guarded(**first, [&] { has_room = decoder_.forward_tile((*first)->slot, *tile_at(*first)); });
        std::erase_if(ready, [&](const RunningSequence* running) { return running->failure || tile_at(running); });
        return has_room;
    }

    void schedule(std::span<RunningSequence* const> sequences) {
        for (const Chunk& chunk : schedule_chunks(decoder_, sequences)) {
            works_.push_back({chunk});
            tokens_ += chunk.scheduled;
            scored_ += chunk.scored;
            generating_ += works_.back().generates() ? 1 : 0;
        }
    }

    void draft(Work& work) {
        RunningSequence& running = *work.running;
        Sequence& sequence = running.sequence;
        if (!sequence.guide().can_draft() || sequence.room() <= 1 || is_slow(running)) return;
        sequence.guide().set_look_ahead_patience(patience());
        const double model_ms_before = speculator_->draft_model_ms();
        running.timer.as_overhead([&] {
            const Request& request = sequence.request();
            if (!running.speculation) {
                running.speculation =
                    speculator_->start(request.prompt.tokens, sequence.generated().size() + sequence.room(),
                                       request.sampling, request.hints, request.use_cache);
            }
            work.draft = speculator_->draft(*running.speculation, sequence.tokens(), sequence.guide(),
                                            {.length = std::min(longest_draft, sequence.room() - 1),
                                             .tokens = tokens_,
                                             .sequences = generating_,
                                             .every_row = sequence.needs_every_row(running.processor)});
        });
        running.timer.attribute_to_draft_model(speculator_->draft_model_ms() - model_ms_before);
        work.has_draft = true;
        work.draft.proposal.recomputed = work.pending;
    }

    void plan() {
        const Stopwatch watch(decoder_.clock());
        std::vector<Proposal*> proposals;
        for (Work& work : works_) {
            if (work.generates()) proposals.push_back(&work.draft.proposal);
        }
        const Decoder::Shape& shape = decoder_.shape();
        speculator_->planner().plan(proposals, tokens_,
                                    std::min(shape.batch - tokens_, shape.outputs - generating_ - scored_));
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
        if (work.scored > 0)
            work.first_scored = batch_.size() + running.sequence.unscored() - 1 - decoder_.tokens(running.slot).size();
        add_chunk(batch_, decoder_, running.slot, running.sequence.tokens(), work.scheduled);
        for (Decoder::Input& input : std::span(batch_).subspan(work.first_scored, work.scored))
            input.wants_logits = true;
        if (!work.generates()) return;
        batch_.back().wants_logits = wants_logits;
        const Draft& draft = work.draft;
        work.rows.assign(draft.planned() + 1, batch_.size() - 1);
        for (const std::size_t node : draft.by_depth()) {
            work.rows[node] = batch_.size();
            batch_.push_back({running.slot, draft.nodes[node].token, draft.proposal.tokens[node - 1].wants_logits,
                              work.rows[draft.nodes[node].parent]});
        }
    }

    bool forward() {
        for (Work& work : works_) guarded(work, &Step::add_inputs);
        if (batch_.empty()) return true;
        const Stopwatch watch(decoder_.clock());
        try {
            if (!decoder_.forward(batch_)) return false;
        } catch (...) {
            for (Work& work : works_) {
                work.running->failure = std::current_exception();
                work.rows.clear();
            }
            return true;
        }
        const double ms = watch.ms();
        if (speculator_ != nullptr) speculator_->record_pass(batch_.size(), ms);
        for (RunningSequence* running : sequences_)
            running->aside.count_pass(running->timer.overhead_ms(), ms, sequences_.size());
        for (Work& work : works_) {
            if (!work.generates()) continue;
            work.running->timer.count_step(std::span(work.draft.nodes).subspan(1, work.draft.planned()), batch_.size(),
                                           ms);
        }
        return true;
    }

    void score(Work& work) {
        for (std::size_t row = 0; row < work.scored; ++row)
            work.running->sequence.score(decoder_.logits(work.first_scored + row));
    }

    void recycle(Work& work) {
        if (!work.has_draft) return;
        work.running->timer.as_overhead([&] {
            for (std::size_t node = 0; node < work.rows.size(); ++node) {
                if (batch_[work.rows[node]].wants_logits)
                    Speculator::recycle(*work.running->speculation, work.draft, node, decoder_.logits(work.rows[node]));
            }
        });
    }

    // Picks row by row as plain decoding would, and follows the draft until no branch has the pick.
    void verify(Work& work) {
        RunningSequence& running = *work.running;
        Sequence& sequence = running.sequence;
        if (sequence.room() == 0) return sequence.end_unanswered();
        for (;;) {
            const std::size_t row = work.rows[work.node];
            const std::optional<Token> forced = sequence.guide().forced();
            Generated pick = batch_[row].wants_logits ? sequence.select(decoder_.logits(row), running.processor)
                                                      : Generated{.token = forced.value_or(0)};
            work.sampled += batch_[row].wants_logits ? 1 : 0;
            const std::optional<std::size_t> accepted = work.draft.child(work.node, pick.token);
            if (accepted) pick.origin = work.draft.nodes[*accepted].origin;
            if (forced && speculator_ != nullptr) pick.origin = Origin::Forced;
            if (work.has_draft) speculator_->learn(*running.speculation, work.draft, work.node, pick.token);
            if (!append(work, std::move(pick)) || !accepted) return;
            work.node = *accepted;
            if (!has_mask(running)) return;
        }
    }

    // Appends what the constraint dictates. The next step feeds it, and an answer that ends here needs no next step.
    void fast_forward(Work& work) {
        RunningSequence& running = *work.running;
        if (running.sequence.finish() || running.sequence.needs_every_row(running.processor)) return;
        for (bool going = true; going && has_mask(running);) {
            std::optional<Token> forced;
            running.timer.as_overhead([&] { forced = running.sequence.guide().forced(); });
            going = forced && append(work, {.token = *forced, .origin = Origin::Forced});
        }
    }

    // Returns whether the sequence goes on from this token.
    bool append(Work& work, Generated token) const {
        RunningSequence& running = *work.running;
        Sequence& sequence = running.sequence;
        const std::size_t backtracks = sequence.backtracks();
        const bool may_be_slow =
            running.may_step_aside && is_shared() && (is_slow(running) || may_judge(sequence, token.token));
        auto add = [&running, token = std::move(token)]() mutable {
            running.sequence.append(std::move(token), running.processor);
        };
        if (may_be_slow) {
            running.aside.start(std::move(add));
            running.appends_aside = !running.aside.has_ended_by(after_grace());
            if (running.appends_aside) return false;
            running.aside.collect();
        } else {
            add();
        }
        work.backtracked |= sequence.backtracks() != backtracks;
        return !sequence.finish() && !work.backtracked;
    }

    // Whether this token may end an answer that the validator then has to judge.
    bool may_judge(const Sequence& sequence, Token token) const {
        const Request& request = sequence.request();
        return request.check && (decoder_.vocabulary()->is_end(token) || sequence.room() == 1 || !request.stop.empty());
    }

    // Takes rejected tokens out of the cache, and those past the end of the turn.
    void settle_slot(RunningSequence& running, bool may_have_backtracked) {
        const TokenSpan tokens = running.sequence.tokens();
        if (running.sequence.finish()) {
            decoder_.truncate(running.slot, common_prefix(decoder_.tokens(running.slot), tokens));
        } else {
            rewind_slot(decoder_, running.slot, tokens);
        }
        running.checkpoints.take_if_due(decoder_, running.slot);
        if (may_have_backtracked) running.speculation.reset();
    }

    void commit() {
        std::size_t kept = tokens_;
        std::size_t sampled = 0;
        for (Work& work : works_) {
            if (!work.rows.empty()) decoder_.keep_branch(work.rows[work.node]);
            if (!work.running->aside.is_busy()) settle_slot(*work.running, work.backtracked);
            kept += work.draft.nodes[work.node].depth;
            sampled += work.sampled;
        }
        if (speculator_ != nullptr && sampled > 0 && !works_.back().is_prefill())
            speculator_->planner().record_step(generating_, batch_.size(), kept, sampled);
    }

    template <class Action>
    static void guarded(RunningSequence& running, Action action) {
        try {
            action();
        } catch (...) {
            running.failure = std::current_exception();
        }
    }

    void guarded(Work& work, void (Step::*phase)(Work&)) {
        if (!work.running->failure) guarded(*work.running, [&] { (this->*phase)(work); });
    }

    void each_generating(void (Step::*phase)(Work&)) {
        for (Work& work : works_) {
            if (work.generates()) guarded(work, phase);
        }
    }

    Decoder& decoder_;
    Speculator* speculator_;
    std::span<RunningSequence* const> sequences_;  // also those that sit this step out
    std::vector<Work> works_;
    std::vector<Decoder::Input> batch_;
    std::size_t tokens_ = 0;  // in the batch before drafts
    std::size_t generating_ = 0;
    std::size_t scored_ = 0;  // rows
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
