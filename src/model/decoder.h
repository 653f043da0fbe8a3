// A model with its cache, as the engine sees it. Context is the real one; tests script their own.
//
// The cache has slots. Each holds the state of one run of tokens, and all draw on one pool of cells. A decoder is used
// by one thread at a time, except that vocabulary(), shape() and batch_invariant() never change.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>

#include "base/error.h"
#include "base/stopwatch.h"
#include "base/token.h"
#include "model/image_tile.h"
#include "model/vocabulary.h"

namespace surefoot {

using Slot = std::size_t;
// A decoder's LoRA adapters count from one. Zero is the model itself.
using AdapterId = std::size_t;

class Decoder {
public:
    struct Shape {
        std::size_t slots = 1;
        std::size_t length = 0;          // the most tokens in one slot
        std::size_t cells = 0;           // the most tokens in all slots together; a shared prefix counts once
        std::size_t batch = 0;           // the most inputs in one forward()
        std::size_t outputs = 0;         // the most of them that want logits
        bool recurrent = false;          // even the newest token can be taken back only through a checkpoint
        bool needs_checkpoints = false;  // recurrent, or with a sliding window: later tokens overwrite earlier state
        bool trees = false;              // a slot's inputs may branch
    };

    struct Input {
        Slot slot = 0;
        Token token = 0;
        bool wants_logits = false;
        // The earlier input that this one follows, if not its slot's last. A slot's inputs come by rising depth.
        std::optional<std::size_t> parent{};
    };

    Decoder() = default;
    Decoder(const Decoder&) = delete;
    Decoder& operator=(const Decoder&) = delete;
    virtual ~Decoder() = default;

    virtual const std::shared_ptr<const Vocabulary>& vocabulary() const = 0;
    virtual const Shape& shape() const = 0;
    // Whether a token's logits have the same bits whatever else is in its batch and wherever its cells lie.
    virtual bool batch_invariant() const = 0;
    // The engine and the planner read the time from this alone.
    virtual const TimeSource& clock() const = 0;

    // Appends each token to its slot. Returns false, with nothing changed, when the pool has no room. After a throw,
    // the slots in the batch are empty. A slot whose inputs branch needs keep_branch() before any other use.
    virtual bool forward(std::span<const Input> batch) = 0;
    // Appends a tile. Returns false when the pool has no room, and the slot then holds a prefix of its tokens.
    virtual bool forward_tile(Slot /*slot*/, const ImageTile& /*tile*/) {
        throw Error(ErrorCode::Unsupported, "this model reads no images");
    }
    // Makes a slot whose inputs branched hold the path to this input of the last batch. It does nothing to any other
    // slot.
    virtual void keep_branch(std::size_t input) = 0;
    // The logits that follow an input of the last batch, which wanted them. The caller may overwrite them.
    virtual std::span<float> logits(std::size_t input) = 0;

    // All the slots of one batch have the same adapter. share() passes it on, and another one empties the slot.
    virtual AdapterId adapter(Slot /*slot*/) const { return 0; }
    virtual void set_adapter(Slot /*slot*/, AdapterId /*adapter*/) {}

    virtual const Tokens& tokens(Slot slot) const = 0;
    // The longest prefix, of at most `length` tokens, that the slot can go back to.
    virtual std::size_t reachable(Slot slot, std::size_t length) const = 0;
    // Goes back to reachable(slot, length). The caller feeds the rest again.
    virtual void truncate(Slot slot, std::size_t length) = 0;
    // Makes `to` hold a prefix of `from` of at most `length` tokens, without computing it again.
    virtual void share(Slot from, Slot to, std::size_t length) = 0;
    // Keeps the slot's present length reachable. A `lasting` checkpoint outlives a few later ones; any other is
    // replaced by the next. It costs nothing unless the shape needs checkpoints.
    virtual void checkpoint(Slot slot, bool lasting) = 0;
};

}  // namespace surefoot
