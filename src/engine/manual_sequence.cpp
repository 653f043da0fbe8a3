#include "engine/manual_sequence.h"

#include <algorithm>
#include <bit>
#include <utility>

#include <fmt/core.h>

#include "base/hash.h"
#include "engine/step.h"
#include "model/prefill.h"

namespace surefoot {
namespace {

constexpr Slot only_slot = 0;
constexpr std::size_t first_cells = 512;

// A cache that may pass the model's original length starts past it, so that its keys stay valid as it grows.
std::size_t least_cells_for(const Model& model, std::size_t context_length) {
    const std::size_t original = original_length_of(model);
    return original > 0 && original < context_length ? original + 1 : 0;
}

}  // namespace

ManualSequence::ManualSequence(std::shared_ptr<const Model> model, std::size_t context_length, int threads,
                               CacheType cache_type, Request options)
    : model_(std::move(model)),
      context_length_(context_length),
      least_cells_(least_cells_for(*model_, context_length)),
      threads_(threads),
      cache_type_(cache_type) {
    set_options(std::move(options));
}

void ManualSequence::set_options(Request options) {
    options_ = std::move(options);
    options_.settled = nullptr;  // nothing is retried, so nothing is held back for that
    history_.earlier.clear();
    history_.begin = history_.tokens.size();
    output_.reset();
}

void ManualSequence::append(TokenSpan tokens) {
    const std::size_t before = history_.tokens.size();
    if (tokens.size() >= context_length_ - before) {
        throw Error(ErrorCode::ContextOverflow,
                    fmt::format("the sequence has {} tokens, and with {} more no room is left in the context of {}; "
                                "truncate it, or raise ",
                                before, tokens.size(), context_length_) +
                        mention("context") + " if the model allows more");
    }
    require_known(tokens, *model_->vocabulary());
    history_.earlier.reserve(std::bit_ceil(history_.earlier.size() + 1));
    history_.tokens.insert(history_.tokens.end(), tokens.begin(), tokens.end());
    if (history_.begin < before) history_.earlier.push_back({history_.begin, before});
    history_.begin = history_.tokens.size();
    output_.reset();
}

void ManualSequence::truncate(std::size_t length) {
    if (length > history_.tokens.size()) {
        throw Error(ErrorCode::InvalidInput,
                    fmt::format("cannot keep {} tokens of a sequence that has {}", length, history_.tokens.size()));
    }
    if (length == history_.tokens.size()) return;
    history_.tokens.resize(length);
    output_.reset();
    while (history_.begin > length) {
        const bool reaches = !history_.earlier.empty() && history_.earlier.back().end >= length;
        history_.begin = reaches ? history_.earlier.back().begin : length;
        if (reaches) history_.earlier.pop_back();
    }
}

// Follows the output's tokens again, which needs no model.
Sequence& ManualSequence::output() {
    if (output_) return *output_;
    const TokenSpan tokens = history_.tokens;
    auto request = std::make_shared<Request>(options_);
    request->prompt.tokens.assign(tokens.begin(), tokens.first(history_.begin).end());
    // Noise depends on the position within an output, so each output needs its own.
    std::uint64_t& seed = request->sampling.sampler.seed;
    if (!history_.earlier.empty()) seed = mix(mix(seed) + history_.earlier.size());

    Sequence sequence(std::move(request), model_->vocabulary(), context_length_);
    for (const Token token : tokens.subspan(history_.begin)) {
        const TokenMask* allowed = sequence.finish() ? nullptr : sequence.guide().mask();
        if (sequence.finish() || (allowed != nullptr && !allowed->has(token))) {
            throw Error(ErrorCode::InvalidInput, "the options do not allow the output");
        }
        sequence.append({.token = token}, [](std::span<float> /*logits*/, TokenSpan /*sequence*/) {});
    }
    return output_.emplace(std::move(sequence));
}

// It has room for every token, and holds a prefix of them without the last.
Context& ManualSequence::context() {
    const TokenSpan tokens = history_.tokens;
    if (context_) rewind_slot(*context_, only_slot, tokens);
    if (!context_ || context_->shape().length < tokens.size()) {
        const std::size_t cells = std::bit_ceil(std::max({first_cells, least_cells_, tokens.size()}));
        auto larger = std::make_unique<Context>(
            model_,
            ContextOptions{.cells = std::min(cells, context_length_), .threads = threads_, .cache_type = cache_type_});
        if (context_) larger->load(only_slot, *context_);
        context_ = std::move(larger);
    }
    return *context_;
}

bool ManualSequence::prefill(std::optional<std::chrono::steady_clock::time_point> deadline) {
    if (history_.tokens.size() < 2) return true;
    Context& cache = context();
    const TokenSpan tokens = TokenSpan(history_.tokens).first(history_.tokens.size() - 1);
    const auto in_time = [&](std::size_t /*tokens*/, double /*ms*/) {
        return !deadline || std::chrono::steady_clock::now() < *deadline;
    };
    const PrefillResult result = prefill_slot(
        cache, only_slot, tokens, {.chunk = deadline ? small_prefill_chunk : prefill_chunk, .after_chunk = in_time});
    if (result.status == PrefillResult::Status::NoRoom)
        throw Error(ErrorCode::Internal, "the sequence's cache is full");
    if (result.status == PrefillResult::Status::Paused) return false;
    // Callers often come back to where an output began.
    if (history_.begin == history_.tokens.size()) cache.checkpoint(only_slot, true);
    return true;
}

Token ManualSequence::generate(const LogitsProcessor& processor) {
    Sequence& sequence = output();
    prefill();
    Context& cache = context();
    try {
        // With any processor at all, a sequence does not go back.
        history_.tokens.push_back(generate_next_token_with(
            cache, only_slot, sequence, [&](std::span<float> logits, TokenSpan tokens) { processor(logits, tokens); }));
    } catch (...) {
        output_.reset();
        throw;
    }
    return history_.tokens.back();
}

std::optional<Finish> ManualSequence::finish() {
    return history_.begin == history_.tokens.size() ? std::nullopt : output().finish();
}

std::string_view ManualSequence::answer() { return history_.begin == history_.tokens.size() ? "" : output().answer(); }

std::string ManualSequence::cache_format() const {
    return Context::saved_format(cache_type_) + (least_cells_ > 0 ? " long" : "");
}

std::string ManualSequence::save_cache() {
    prefill();
    return history_.tokens.size() < 2 ? "" : context().save(only_slot);
}

void ManualSequence::restore(History history) {
    if (history.tokens.size() > context_length_) {
        throw Error(ErrorCode::ContextOverflow,
                    fmt::format("the sequence has {} tokens, and the context holds {}; raise ", history.tokens.size(),
                                context_length_) +
                        mention("context"));
    }
    require_known(history.tokens, *model_->vocabulary());
    bool ordered = history.begin <= history.tokens.size();
    std::size_t from = 1;
    for (const History::Output& span : history.earlier) {
        ordered = ordered && from <= span.begin && span.begin < span.end && span.end <= history.begin;
        from = span.end;
    }
    if (!ordered) throw Error(ErrorCode::InvalidInput, "the outputs are out of order");
    history_ = std::move(history);
    output_.reset();
    finish();
}

bool ManualSequence::load_cache(std::string_view cache) {
    if (history_.tokens.size() < 2) return true;
    Context& target = context();
    if (!target.load(only_slot, TokenSpan(history_.tokens).first(history_.tokens.size() - 1), cache)) return false;
    target.checkpoint(only_slot, true);
    return true;
}

}  // namespace surefoot
