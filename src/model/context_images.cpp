// The part of Context that takes the tiles of images, after which a slot's cells and positions may differ.
#include <fmt/core.h>
#include <llama-cpp.h>

#include <algorithm>

#include "base/error.h"
#include "kernels/dispatcher.h"
#include "model/backend.h"
#include "model/context.h"

namespace surefoot {

std::int32_t Context::position_after(Slot slot, std::size_t length) const {
    std::size_t position = length;
    for (const HeldTile& tile : slots_.at(slot).tiles) {
        if (tile.end <= length) position = position + tile.positions - (tile.end - tile.begin);
    }
    return static_cast<std::int32_t>(position);
}

std::size_t Context::outside_tiles(Slot slot, std::size_t length) const {
    for (const HeldTile& tile : slots_.at(slot).tiles) {
        if (length > tile.begin && length < tile.end) return tile.begin;
    }
    return std::min(length, tokens(slot).size());
}

bool Context::forward_tile(Slot slot, const ImageTile& tile) {
    const std::size_t begin = tokens(slot).size();
    const std::size_t cells = tile.stand_ins.size();
    if (begin + cells > shape_.length)
        throw Error(ErrorCode::ContextOverflow, fmt::format("the context holds {} tokens", shape_.length));
    if (!tile.causal && cells > shape_.batch) {
        throw Error(ErrorCode::TooLarge,
                    fmt::format("this model must see the {} tokens of an image at once, and a pass takes {}; scale the "
                                "image down",
                                cells, shape_.batch));
    }
    const std::vector<float> values = tile.embed();
    const std::size_t width = values.size() / cells;
    const std::int32_t first = position_after(slot, begin);
    if (dispatcher_) dispatcher_->branches().set({});
    prepare_pass(slot);

    const auto pass = [&](std::size_t from) {
        const llama_batch_ext_ptr batch(llama_batch_ext_init(handle_.get()));
        for (std::size_t cell = from; cell < std::min(cells, from + shape_.batch); ++cell) {
            const std::int32_t index =
                llama_batch_ext_add_embd(batch.get(), id_of(slot), {&values[cell * width], 1, width});
            if (index < 0 || !llama_batch_ext_set_pos(batch.get(), index, tile.place(first, cell).data())) return -1;
        }
        return llama_process(handle_.get(), LLAMA_PROCESS_TYPE_DECODE, batch.get());
    };
    std::int32_t status = 0;
    std::size_t from = 0;
    try {
        take_backend_errors();
        llama_set_causal_attn(handle_.get(), tile.causal);
        while (from < cells && (status = pass(from)) == 0) from += shape_.batch;
        llama_set_causal_attn(handle_.get(), true);
        if (status != 0 && status != 1)
            throw Error(ErrorCode::Internal, "the model failed on an image: " + take_backend_errors());
    } catch (...) {
        llama_set_causal_attn(handle_.get(), true);
        clear(slot);
        throw;
    }
    if (status == 1) {
        if (from > 0) clear(slot);
        return false;
    }
    std::ranges::copy(tile.stand_ins, std::back_inserter(slots_[slot].tokens));
    slots_[slot].tiles.push_back({begin, begin + cells, tile.positions});
    return true;
}

}  // namespace surefoot
