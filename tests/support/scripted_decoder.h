// A decoder whose logits are a function of the tokens so far, for testing the engine without a model.
#pragma once

#include <functional>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "model/decoder.h"

namespace surefoot::testing {

using Script = std::function<void(TokenSpan sequence, std::span<float> logits)>;

// Logits that depend on every earlier token, so that any fault in the cache changes the answer.
Script noise(std::uint64_t seed);

// Wants to write `text` after the last `marker`, and then to end. Once it has been led off that text by more than
// a byte, it wants to close whatever is open.
Script recite(std::shared_ptr<const Vocabulary> vocabulary, std::string text, std::string marker = "assistant\n");

// Stands still until a decoder moves it.
struct SimulatedClock final : TimeSource {
    double now_ms() const override { return ms; }
    double ms = 0;
};

// For real models: each reading is a millisecond later, so a pass of any size takes the same time.
struct TickingClock final : TimeSource {
    double now_ms() const override { return ++ms; }
    mutable double ms = 0;
};

class ScriptedDecoder final : public Decoder {
public:
    static constexpr Shape roomy{
        .slots = 4, .length = 4096, .cells = 16384, .batch = 512, .outputs = 64, .trees = true};

    ScriptedDecoder(std::shared_ptr<const Vocabulary> vocabulary, Script script, Shape shape = roomy);

    const std::shared_ptr<const Vocabulary>& vocabulary() const override { return vocabulary_; }
    const Shape& shape() const override { return shape_; }
    bool batch_invariant() const override { return true; }
    const TimeSource& clock() const override { return *time; }
    // Throws std::logic_error for a batch that a real context would refuse.
    bool forward(std::span<const Input> batch) override;
    void keep_branch(std::size_t input) override;
    std::span<float> logits(std::size_t input) override;
    const Tokens& tokens(Slot slot) const override { return slots_.at(slot); }
    std::size_t reachable(Slot slot, std::size_t length) const override;
    void truncate(Slot slot, std::size_t length) override;
    void share(Slot from, Slot to, std::size_t length) override;
    void checkpoint(Slot slot, bool lasting) override;

    // Called with each batch that has room, before it is computed.
    std::function<void(std::span<const Input>)> on_forward;
    // A pass moves this clock by `pass_ms`, and by a share of that for each further token.
    std::shared_ptr<SimulatedClock> time = std::make_shared<SimulatedClock>();
    double pass_ms = 10;
    double token_share = 0.2;  // as on a CPU

private:
    std::shared_ptr<const Vocabulary> vocabulary_;
    Script script_;
    Shape shape_;
    std::vector<Tokens> slots_;
    std::vector<std::set<std::size_t>> checkpoints_;
    std::vector<std::vector<float>> rows_;
    std::vector<std::pair<Slot, Tokens>> paths_;  // for each input of the last batch, all the tokens that lead to it
    std::set<Slot> branched_;
};

}  // namespace surefoot::testing
