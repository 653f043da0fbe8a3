// The one owner of llama.cpp's KV and recurrent state. It knows which rollbacks are exact, which llama.cpp's own
// return values do not say, and it never passes on an argument that would trip an assertion.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "model/adapter.h"
#include "model/batch_tree.h"
#include "model/decoder.h"
#include "model/hidden_states.h"
#include "model/model.h"

struct llama_context;

namespace surefoot {

namespace kernels {
class Dispatcher;
}

// Of the keys and values. A recurrent state keeps its own type.
enum class CacheType : std::uint8_t { F16, Q8_0 };

struct ContextOptions {
    std::size_t cells = 4096;
    std::size_t slots = 1;
    int threads = 0;  // zero means usable_cores()
    CacheType cache_type = CacheType::F16;
    bool copies_ranges = false;  // allows save_range() and load_range(), on a model that needs no checkpoints
    // For all checkpoints together, besides the newest of each slot. Past it, the oldest go.
    std::size_t checkpoint_bytes = std::size_t{1} << 30;
    const TimeSource* clock = &real_clock();
    bool runs_head = false;  // the model's prediction head, in place of its layers
    // If set, it gets the hidden state of every input; under `runs_head`, only that of a lone input that wants logits.
    std::shared_ptr<HiddenStates> hidden_states{};
    std::vector<std::shared_ptr<const Adapter>> adapters{};  // of the same model
};

// Some models, such as Phi-3, rotate every key otherwise once the cache is longer than they were first trained on. This
// is that length, or zero.
std::size_t original_length_of(const Model& model);

class Context final : public Decoder {
public:
    static constexpr std::size_t lasting_checkpoints = 4;  // of each slot

    // Throws TooLarge when the cache does not fit in memory, Unsupported for a cache type that the model cannot take,
    // and what require_team() throws.
    Context(std::shared_ptr<const Model> model, const ContextOptions& options);

    const std::shared_ptr<const Vocabulary>& vocabulary() const override { return model_->vocabulary(); }
    const Shape& shape() const override { return shape_; }
    bool batch_invariant() const override;
    const TimeSource& clock() const override { return *options_.clock; }

    bool forward(std::span<const Input> batch) override { return forward_from(batch, {}); }
    // A head takes a hidden state with each input.
    bool forward_from(std::span<const Input> batch, std::span<float> hidden);
    bool forward_tile(Slot slot, const ImageTile& tile) override;
    void keep_branch(std::size_t input) override;
    std::span<float> logits(std::size_t input) override;

    AdapterId adapter(Slot slot) const override { return adapters_.at(slot); }
    void set_adapter(Slot slot, AdapterId adapter) override;
    // Empty for the model itself.
    std::string identity_of(AdapterId adapter) const;

    const Tokens& tokens(Slot slot) const override { return slots_.at(slot).tokens; }
    std::size_t reachable(Slot slot, std::size_t length) const override;
    void truncate(Slot slot, std::size_t length) override;
    void share(Slot from, Slot to, std::size_t length) override;
    void checkpoint(Slot slot, bool lasting) override;

    // Names the layout of save()'s bytes, which is llama.cpp's own.
    static std::string saved_format(CacheType type);
    // The slot's whole state.
    std::string save(Slot slot) const;
    // Makes the slot hold `tokens`, from the state that a context of the same model saved for them. Returns false, with
    // the slot empty, if the state does not fit.
    bool load(Slot slot, TokenSpan tokens, std::string_view state);
    // The same straight from another context, with the slot's checkpoints.
    bool load(Slot slot, const Context& other);

    // The state of the slot's tokens from `begin` to `end`.
    std::string save_range(Slot slot, std::size_t begin, std::size_t end);
    // Extends the slot, which holds a prefix of `tokens`, to all of them. `state` is from save_range(), and has those
    // that it lacks. Returns false, with the slot as it was, if the state does not fit.
    bool load_range(Slot slot, TokenSpan tokens, std::string_view state);
    // What decides the bits of a state, besides the tokens, the weights and the build.
    std::string state_key() const;

    llama_context* handle() const { return handle_.get(); }

private:
    // The part of the state that later tokens overwrite: the recurrent state, or the cells of the window.
    struct Checkpoint {
        std::size_t length = 0;
        bool lasting = false;
        std::shared_ptr<const std::vector<std::uint8_t>> state;
        std::uint64_t serial = 0;  // rises with time; slots that share a state have the same
    };

    struct HeldTile {
        std::size_t begin = 0;
        std::size_t end = 0;
        std::size_t positions = 0;
    };

    struct SlotState {
        Tokens tokens;
        std::vector<HeldTile> tiles;
        std::vector<Checkpoint> checkpoints;  // by rising length
        bool branched = false;                // the cache has the last batch's tree, and `tokens` none of it
    };

    static std::int32_t id_of(Slot slot) { return static_cast<std::int32_t>(slot); }
    std::string state_of(Slot slot) const;
    Slot staging_slot() const;
    void check(std::span<const Input> batch) const;
    void prepare_pass(Slot slot);
    // Of the cell that follows the slot's first `length`, which do not end inside a tile.
    std::int32_t position_after(Slot slot, std::size_t length) const;
    // At most `length`, and at most the slot's.
    std::size_t outside_tiles(Slot slot, std::size_t length) const;
    void hide_other_branches(std::span<const Input> batch);
    void record_hidden_states(std::span<const Input> batch) const;
    bool can_cut(Slot slot, std::size_t length) const;
    const Checkpoint* latest_checkpoint(Slot slot, std::size_t length) const;
    bool restore(Slot slot, const Checkpoint& checkpoint);
    void evict_checkpoints();
    void keep_prefix(Slot slot, std::size_t length);
    void clear(Slot slot);

    std::shared_ptr<const Model> model_;
    ContextOptions options_;
    std::shared_ptr<kernels::Dispatcher> dispatcher_;  // null with stock kernels; it outlives the handle
    std::unique_ptr<llama_context, void (*)(llama_context*)> handle_;
    Shape shape_;
    std::size_t window_ = 0;
    std::vector<SlotState> slots_;
    std::vector<AdapterId> adapters_;  // by slot
    BatchTree tree_;                   // of the last batch
    std::uint64_t checkpoints_taken_ = 0;
};

}  // namespace surefoot
