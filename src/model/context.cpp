#include "model/context.h"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <map>
#include <new>
#include <utility>

#include <fmt/core.h>
#include <llama-ext.h>
#include <llama.h>

#include "base/error.h"
#include "base/text.h"
#include "kernels/dispatcher.h"
#include "kernels/instruction_set.h"
#include "model/backend.h"
#include "model/cores.h"
#include "model/openmp.h"

namespace surefoot {
namespace {

constexpr std::size_t batch_size = 512;
constexpr std::size_t least_outputs = 64;
constexpr llama_state_seq_flags partial_state = LLAMA_STATE_SEQ_FLAGS_PARTIAL_ONLY;

llama_context_params params_for(const Decoder::Shape& shape, const ContextOptions& options) {
    llama_context_params params = llama_context_default_params();
    params.n_ctx = static_cast<std::uint32_t>(shape.cells);
    params.n_batch = params.n_ubatch = static_cast<std::uint32_t>(shape.batch);
    params.n_seq_max = static_cast<std::uint32_t>(shape.slots + (options.copies_ranges ? 1 : 0));
    params.n_outputs_max = static_cast<std::uint32_t>(shape.outputs);
    params.n_threads = params.n_threads_batch = options.threads;
    params.type_k = params.type_v = options.cache_type == CacheType::Q8_0 ? GGML_TYPE_Q8_0 : GGML_TYPE_F16;
    if (options.runs_head) params.ctx_type = LLAMA_CONTEXT_TYPE_MTP;
    params.kv_unified = true;
    params.swa_full = false;
    params.no_perf = true;
    return params;
}

// llama.cpp tells the cause of a failure only in words.
Error failure_to_create(const ContextOptions& options, const std::string& reason) {
    const bool odd_heads = contains(reason, "does not divide n_embd_head");
    if (!odd_heads && !contains(reason, "quantized V cache")) {
        return {ErrorCode::TooLarge,
                fmt::format("cannot create a context of {} tokens ({}); lower ", options.cells, reason) +
                    mention("context")};
    }
    return {ErrorCode::Unsupported,
            mention("cache_type") +
                fmt::format(" q8_0 does not suit this model: {} ({}); use f16",
                            odd_heads ? "the width of its heads is no multiple of 32" : "it cannot use flash attention",
                            reason)};
}

}  // namespace

Context::Context(std::shared_ptr<const Model> model, const ContextOptions& options)
    : model_(std::move(model)),
      options_(options),
      handle_(nullptr, llama_free),
      slots_(options.slots),
      adapters_(options.slots) {
    if (options.slots == 0 || options.slots > llama_max_parallel_sequences() || options.cells == 0 ||
        options.cells > std::numeric_limits<std::int32_t>::max()) {
        throw Error(ErrorCode::InvalidInput,
                    fmt::format("a context cannot have {} tokens and {} slots", options.cells, options.slots));
    }
    if (!options.runs_head && model_->is_only_a_head()) {
        throw Error(ErrorCode::Unsupported,
                    "this file is only a prediction head; name its model, and give the file as " + mention("draft"));
    }
    window_ = static_cast<std::size_t>(std::max(llama_model_n_swa(model_->handle()), 0));
    shape_.slots = options.slots;
    shape_.length = std::min(options.cells, model_->trained_length());
    shape_.recurrent =
        !options.runs_head && (llama_model_is_recurrent(model_->handle()) || llama_model_is_hybrid(model_->handle()));
    shape_.needs_checkpoints = shape_.recurrent || window_ > 0;
    if (shape_.needs_checkpoints) options_.copies_ranges = false;
    shape_.cells = std::max(options.cells, options.slots + (options_.copies_ranges ? 1 : 0));
    shape_.batch = std::min(batch_size, shape_.cells);
    shape_.outputs = std::min(std::max(least_outputs, 2 * options.slots), shape_.batch);

    if (options_.threads <= 0) options_.threads = usable_cores();
    require_team(options_.threads);

    llama_context_params params = params_for(shape_, options_);
    if (const kernels::InstructionSet* set = model_->instruction_set()) {
        dispatcher_ = std::make_shared<kernels::Dispatcher>(*set, params);
    }
    take_backend_errors();
    handle_.reset(llama_init_from_model(model_->handle(), params));
    require_workers(model_->options().workers);
    if (!handle_) throw failure_to_create(options, take_backend_errors());
    if (options.hidden_states) llama_set_embeddings_nextn(handle_.get(), true, options.runs_head);
    if (dispatcher_) dispatcher_->attach(*handle_, shape_.outputs);
    shape_.trees = batch_invariant() && !shape_.recurrent;
}

bool Context::batch_invariant() const { return dispatcher_ && dispatcher_->batch_invariant(); }

void Context::check(std::span<const Input> batch) const {
    std::vector<std::size_t> added(shape_.slots);
    for (const Input& input : batch) {
        if (input.slot >= shape_.slots || !vocabulary()->contains(input.token)) {
            throw Error(ErrorCode::InvalidInput, fmt::format("no token {} or no slot {}", input.token, input.slot));
        }
        if (adapter(input.slot) != adapter(batch.front().slot))
            throw Error(ErrorCode::Internal, "a batch has two adapters");
        if (tokens(input.slot).size() + ++added[input.slot] > shape_.length) {
            throw Error(ErrorCode::ContextOverflow, fmt::format("the context holds {} tokens", shape_.length));
        }
    }
    if (std::ranges::any_of(slots_, &SlotState::branched)) throw Error(ErrorCode::Internal, "no branch was kept");
    const auto outputs = static_cast<std::size_t>(std::ranges::count_if(batch, &Input::wants_logits));
    if (batch.empty() || batch.size() > shape_.batch || outputs > shape_.outputs) {
        throw Error(ErrorCode::Internal, fmt::format("a batch of {} inputs and {} outputs", batch.size(), outputs));
    }
}

void Context::set_adapter(Slot slot, AdapterId adapter) {
    if (adapter > options_.adapters.size()) throw Error(ErrorCode::Internal, fmt::format("no adapter {}", adapter));
    if (std::exchange(adapters_.at(slot), adapter) != adapter) clear(slot);
}

std::string Context::identity_of(AdapterId adapter) const {
    return adapter == 0 ? "" : options_.adapters.at(adapter - 1)->identity();
}

void Context::prepare_pass(Slot slot) {
    llama_adapter_lora* lora = adapter(slot) == 0 ? nullptr : options_.adapters[adapter(slot) - 1]->handle();
    float scale = 1;
    llama_set_adapters_lora(handle_.get(), &lora, lora != nullptr ? 1 : 0, &scale);
    // Without batch invariance, the logits could depend on the number of threads, and so on the machine's load.
    const int threads = claim_threads(options_.threads, batch_invariant());
    llama_set_n_threads(handle_.get(), threads, threads);
}

void Context::hide_other_branches(std::span<const Input> batch) {
    std::vector<kernels::HiddenToken> hidden;
    for (std::size_t i = 0; i < batch.size(); ++i) {
        if (!tree_.has_branches(batch[i].slot)) continue;
        if (!shape_.trees) throw Error(ErrorCode::Internal, "this model cannot verify a tree");
        for (const std::size_t other : tree_.off_path(i)) {
            if (tree_.depth(other) <= tree_.depth(i)) hidden.push_back({i, other});
        }
    }
    if (dispatcher_) dispatcher_->branches().set(std::move(hidden));
}

void Context::record_hidden_states(std::span<const Input> batch) const {
    if (!options_.hidden_states || (options_.runs_head && (batch.size() > 1 || !batch[0].wants_logits))) return;
    for (std::size_t i = 0; i < batch.size(); ++i) {
        const Tokens ending = joined_ending(tokens(batch[i].slot), tree_.tokens_to(i), HiddenStates::key_tokens);
        if (const float* state = llama_get_embeddings_nextn_ith(handle_.get(), static_cast<std::int32_t>(i)))
            options_.hidden_states->record(ending, {state, model_->hidden_width()});
    }
}

bool Context::forward_from(std::span<const Input> batch, std::span<float> hidden) {
    check(batch);
    tree_ = BatchTree(batch);
    hide_other_branches(batch);
    prepare_pass(batch.front().slot);
    const std::size_t size = batch.size();
    Tokens batch_tokens(size);
    std::vector<llama_pos> positions(size);
    std::vector<std::int32_t> ones(size, 1);
    std::vector<llama_seq_id> ids(size);
    std::vector<llama_seq_id*> id_lists(size);
    std::vector<std::int8_t> wanted(size);
    for (std::size_t i = 0; i < size; ++i) {
        batch_tokens[i] = batch[i].token;
        positions[i] = position_after(batch[i].slot, tokens(batch[i].slot).size() + tree_.depth(i));
        ids[i] = id_of(batch[i].slot);
        id_lists[i] = &ids[i];
        wanted[i] = batch[i].wants_logits ? 1 : 0;
    }
    const llama_batch view{.n_tokens = static_cast<std::int32_t>(size),
                           .token = batch_tokens.data(),
                           .embd = hidden.empty() ? nullptr : hidden.data(),
                           .pos = positions.data(),
                           .n_seq_id = ones.data(),
                           .seq_id = id_lists.data(),
                           .logits = wanted.data()};
    try {
        take_backend_errors();
        const std::int32_t status = llama_decode(handle_.get(), view);
        if (status == 1) return false;
        if (status != 0) throw Error(ErrorCode::Internal, fmt::format("the model failed: {}", take_backend_errors()));
        // A GPU is still at work here, and the planner times this call.
        llama_synchronize(handle_.get());
        require_workers(model_->options().workers);
        record_hidden_states(batch);
    } catch (...) {
        for (const Input& input : batch) clear(input.slot);
        require_workers(model_->options().workers);  // which explains any other failure
        throw;
    }
    for (const Input& input : batch) {
        SlotState& slot = slots_[input.slot];
        slot.branched = tree_.has_branches(input.slot);
        if (!slot.branched) slot.tokens.push_back(input.token);
    }
    return true;
}

void Context::keep_branch(std::size_t input) {
    SlotState& slot = slots_[tree_.slot(input)];
    if (!std::exchange(slot.branched, false)) return;
    dispatcher_->branches().free_cells(tree_.off_path(input));
    std::ranges::copy(tree_.tokens_to(input), std::back_inserter(slot.tokens));
}

std::span<float> Context::logits(std::size_t input) {
    float* data = llama_get_logits_ith(handle_.get(), static_cast<std::int32_t>(input));
    if (data == nullptr) throw Error(ErrorCode::Internal, fmt::format("input {} has no logits", input));
    const std::span row(data, vocabulary()->size());
    // Some files list tokens that must never be generated, such as image placeholders.
    std::int32_t count = 0;
    const Token* suppressed = llama_vocab_get_suppress_tokens(llama_model_get_vocab(model_->handle()), &count);
    for (const Token token : TokenSpan(suppressed, static_cast<std::size_t>(count))) {
        if (vocabulary()->contains(token))
            row[static_cast<std::size_t>(token)] = -std::numeric_limits<float>::infinity();
    }
    return row;
}

// Whether dropping the cells from `length` on leaves an exact state.
bool Context::can_cut(Slot slot, std::size_t length) const {
    if (length == 0 || length == tokens(slot).size() || !shape_.needs_checkpoints) return true;
    if (shape_.recurrent) return false;
    const llama_pos oldest = llama_memory_seq_pos_min(llama_get_memory(handle_.get()), id_of(slot));
    const auto end = static_cast<std::size_t>(position_after(slot, length));
    const std::size_t oldest_needed = end < window_ ? 0 : end - window_ + 1;
    return oldest >= 0 && static_cast<std::size_t>(oldest) <= oldest_needed;
}

const Context::Checkpoint* Context::latest_checkpoint(Slot slot, std::size_t length) const {
    const std::vector<Checkpoint>& checkpoints = slots_.at(slot).checkpoints;
    const auto after = std::ranges::upper_bound(checkpoints, length, {}, &Checkpoint::length);
    return after == checkpoints.begin() ? nullptr : &*std::prev(after);
}

std::size_t Context::reachable(Slot slot, std::size_t length) const {
    length = outside_tiles(slot, length);
    if (can_cut(slot, length)) return length;
    const Checkpoint* checkpoint = latest_checkpoint(slot, length);
    return checkpoint != nullptr ? checkpoint->length : 0;
}

bool Context::restore(Slot slot, const Checkpoint& checkpoint) {
    return llama_state_seq_set_data_ext(handle_.get(), checkpoint.state->data(), checkpoint.state->size(), id_of(slot),
                                        partial_state) != 0;
}

void Context::keep_prefix(Slot slot, std::size_t length) {
    auto* memory = llama_get_memory(handle_.get());
    const llama_pos end = position_after(slot, length);
    std::erase_if(slots_[slot].tiles, [length](const HeldTile& tile) { return tile.end > length; });
    // A cache that was loaded from a file may lack positions, and nothing can be appended after a gap.
    if (!llama_memory_seq_rm(memory, id_of(slot), end, -1) ||
        (slots_[slot].tiles.empty() && llama_memory_seq_pos_max(memory, id_of(slot)) != end - 1)) {
        clear(slot);
        return;
    }
    slots_[slot].tokens.resize(length);
    std::erase_if(slots_[slot].checkpoints, [length](const Checkpoint& saved) { return saved.length > length; });
}

void Context::clear(Slot slot) {
    llama_memory_seq_rm(llama_get_memory(handle_.get()), id_of(slot), -1, -1);
    slots_[slot] = {};
}

void Context::truncate(Slot slot, std::size_t length) {
    if (length >= tokens(slot).size()) return;
    length = outside_tiles(slot, length);
    if (length > 0 && can_cut(slot, length)) {
        keep_prefix(slot, length);
    } else if (const Checkpoint* saved = latest_checkpoint(slot, length); saved != nullptr && restore(slot, *saved)) {
        keep_prefix(slot, saved->length);
    } else {
        clear(slot);
    }
}

void Context::share(Slot from, Slot to, std::size_t length) {
    if (from == to) {
        truncate(to, length);
        return;
    }
    length = outside_tiles(from, length);
    adapters_.at(to) = adapter(from);
    clear(to);
    // Two slots cannot have a recurrent state or a window in common, so the copy gets its own from a checkpoint.
    const Checkpoint* saved = nullptr;
    if (shape_.needs_checkpoints) {
        if (length == tokens(from).size()) checkpoint(from, false);
        saved = latest_checkpoint(from, length);
        length = saved != nullptr ? saved->length : 0;
    }
    if (length == 0) return;
    llama_memory_seq_cp(llama_get_memory(handle_.get()), id_of(from), id_of(to), 0, position_after(from, length));
    if (saved != nullptr && !restore(to, *saved)) {
        clear(to);
        return;
    }
    slots_[to] = slots_[from];
    keep_prefix(to, length);
}

void Context::checkpoint(Slot slot, bool lasting) {
    const std::size_t length = tokens(slot).size();
    if (!shape_.needs_checkpoints || length == 0) return;
    std::vector<Checkpoint>& checkpoints = slots_[slot].checkpoints;
    if (checkpoints.empty() || checkpoints.back().length != length) {
        std::erase_if(checkpoints, [](const Checkpoint& saved) { return !saved.lasting; });
        std::vector<std::uint8_t> state;
        try {
            state.resize(llama_state_seq_get_size_ext(handle_.get(), id_of(slot), partial_state));
        } catch (const std::bad_alloc&) {
            return;  // the tokens can be computed again
        }
        if (llama_state_seq_get_data_ext(handle_.get(), state.data(), state.size(), id_of(slot), partial_state) == 0)
            return;
        checkpoints.push_back(
            {length, false, std::make_shared<const std::vector<std::uint8_t>>(std::move(state)), ++checkpoints_taken_});
    }
    checkpoints.back().lasting |= lasting;
    // The first one is usually the end of the system prompt, which other conversations share.
    if (lasting && checkpoints.size() > lasting_checkpoints) checkpoints.erase(checkpoints.begin() + 1);
    evict_checkpoints();
}

// A slot's newest checkpoint stays: the running step may have to go back to it, and it is no larger than the slot.
void Context::evict_checkpoints() {
    std::map<std::uint64_t, std::size_t> older;  // bytes by serial
    for (const SlotState& slot : slots_) {
        for (const Checkpoint& saved : slot.checkpoints) older[saved.serial] = saved.state->size();
    }
    for (const SlotState& slot : slots_) {
        if (!slot.checkpoints.empty()) older.erase(slot.checkpoints.back().serial);
    }
    std::size_t bytes = 0;
    for (auto next = older.rbegin(); next != older.rend(); ++next) {
        bytes += next->second;
        if (bytes <= options_.checkpoint_bytes) continue;
        for (SlotState& slot : slots_)
            std::erase_if(slot.checkpoints, [&](const Checkpoint& saved) { return saved.serial == next->first; });
    }
}

std::size_t original_length_of(const Model& model) {
    const std::string key = model.metadata("general.architecture") + ".rope.scaling.original_context_length";
    return std::strtoul(model.metadata(key).c_str(), nullptr, 10);
}

}  // namespace surefoot
