// The part of Context that copies a slot's state out and in.
#include <fmt/core.h>
#include <llama.h>

#include "base/error.h"
#include "base/folders.h"
#include "kernels/instruction_set.h"
#include "model/backend.h"
#include "model/context.h"

namespace surefoot {
namespace {

// Empties one of llama.cpp's sequences at the end of a scope.
struct Emptying {
    Emptying(llama_memory_t given, Slot emptied) : memory(given), slot(emptied) {}
    Emptying(const Emptying&) = delete;
    Emptying& operator=(const Emptying&) = delete;
    ~Emptying() { llama_memory_seq_rm(memory, static_cast<llama_seq_id>(slot), -1, -1); }

    llama_memory_t memory;
    Slot slot;
};

}  // namespace

std::string Context::saved_format(CacheType type) {
    return fmt::format("llama.cpp {} {}{}", llama_version(), LLAMA_STATE_SEQ_VERSION,
                       type == CacheType::Q8_0 ? " q8_0" : "");
}

std::string Context::save(Slot slot) const { return tokens(slot).empty() ? std::string() : state_of(slot); }

std::string Context::state_of(Slot slot) const {
    take_backend_errors();
    std::string state(llama_state_seq_get_size(handle_.get(), id_of(slot)), '\0');
    auto* bytes = reinterpret_cast<std::uint8_t*>(state.data());
    if (llama_state_seq_get_data(handle_.get(), bytes, state.size(), id_of(slot)) == 0) {
        throw Error(ErrorCode::Internal, fmt::format("cannot copy the cache: {}", take_backend_errors()));
    }
    require_workers(model_->options().workers);
    return state;
}

bool Context::load(Slot slot, TokenSpan tokens, std::string_view state) {
    truncate(slot, 0);
    if (tokens.empty()) return true;
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(state.data());
    const auto last = static_cast<llama_pos>(tokens.size() - 1);
    if (tokens.size() > shape_.length || state.empty() ||
        llama_state_seq_set_data(handle_.get(), bytes, state.size(), id_of(slot)) != state.size() ||
        llama_memory_seq_pos_max(llama_get_memory(handle_.get()), id_of(slot)) != last) {
        clear(slot);
        return false;
    }
    slots_[slot].tokens.assign(tokens.begin(), tokens.end());
    return true;
}

bool Context::load(Slot slot, const Context& other) {
    if (!load(slot, other.tokens(slot), other.save(slot))) return false;
    slots_[slot].checkpoints = other.slots_[slot].checkpoints;
    for (Checkpoint& saved : slots_[slot].checkpoints) saved.serial = ++checkpoints_taken_;
    return true;
}

// llama.cpp copies only whole sequences, so a range passes through one more. Lending cells to it moves no data.
Slot Context::staging_slot() const {
    if (!options_.copies_ranges) throw Error(ErrorCode::Internal, "this context cannot copy a range of its cache");
    return shape_.slots;
}

std::string Context::save_range(Slot slot, std::size_t begin, std::size_t end) {
    const Slot staging = staging_slot();
    if (begin >= end || end > tokens(slot).size())
        throw Error(ErrorCode::Internal, fmt::format("the slot has no tokens from {} to {}", begin, end));
    const Emptying staged(llama_get_memory(handle_.get()), staging);
    llama_memory_seq_cp(staged.memory, id_of(slot), id_of(staging), static_cast<llama_pos>(begin),
                        static_cast<llama_pos>(end));
    return state_of(staging);
}

bool Context::load_range(Slot slot, TokenSpan tokens, std::string_view state) {
    const llama_seq_id staging = id_of(staging_slot());
    Tokens& own = slots_.at(slot).tokens;
    if (tokens.size() <= own.size()) return true;
    const auto held = static_cast<llama_pos>(own.size());
    const auto end = static_cast<llama_pos>(tokens.size());
    const Emptying staged(llama_get_memory(handle_.get()), staging_slot());
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(state.data());
    if (tokens.size() > shape_.length || state.empty() ||
        llama_state_seq_set_data(handle_.get(), bytes, state.size(), staging) != state.size() ||
        llama_memory_seq_pos_min(staged.memory, staging) > held ||
        llama_memory_seq_pos_max(staged.memory, staging) < end - 1)
        return false;
    own.insert(own.end(), tokens.begin() + held, tokens.end());
    llama_memory_seq_cp(staged.memory, staging, id_of(slot), held, end);
    return true;
}

std::string Context::state_key() const {
    const kernels::InstructionSet* set = model_->instruction_set();
    const std::size_t original = original_length_of(*model_);
    std::string key =
        fmt::format("{}\n{}\nkernels {}, GPU layers {}, long rotation {}\n", saved_format(options_.cache_type),
                    describe_backend(), set != nullptr ? set->name : "stock", model_->options().gpu_layers.value_or(-1),
                    original > 0 && llama_n_ctx_seq(handle_.get()) > original);
    for (const WorkerAddress& worker : model_->options().workers) key += worker.text() + "\n";
    for (const char* variable :
         {"LLAMA_ATTN_ROT_DISABLE", "GGML_CPU_DISABLE_FUSION", "GGML_CPU_TILED_MM", "GGML_CPU_TILED_MM_FORCE"})
        key += first_of({variable}) + "\n";
    return key;
}

}  // namespace surefoot
