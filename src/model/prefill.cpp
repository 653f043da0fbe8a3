#include "model/prefill.h"

#include <algorithm>

namespace surefoot {

void rewind_slot(Decoder& decoder, Slot slot, TokenSpan tokens) {
    decoder.truncate(slot, common_prefix(decoder.tokens(slot), tokens.first(tokens.size() - 1)));
}

void add_chunk(std::vector<Decoder::Input>& batch, const Decoder& decoder, Slot slot, TokenSpan tokens,
               std::size_t count) {
    const TokenSpan missing = tokens.subspan(decoder.tokens(slot).size());
    for (const Token token : missing.first(std::min(count, missing.size()))) batch.push_back({slot, token});
}

PrefillResult prefill_slot(Decoder& decoder, Slot slot, TokenSpan tokens, const PrefillOptions& options) {
    std::vector<Decoder::Input> batch;
    for (bool going = true; decoder.tokens(slot).size() < tokens.size();) {
        if (!going) return {PrefillResult::Status::Paused};
        batch.clear();
        add_chunk(batch, decoder, slot, tokens, std::min(options.chunk, decoder.shape().batch));
        batch.back().wants_logits = options.wants_logits && decoder.tokens(slot).size() + batch.size() == tokens.size();
        const Stopwatch pass(decoder.clock());
        if (!decoder.forward(batch)) return {PrefillResult::Status::NoRoom};
        going = !options.after_chunk || options.after_chunk(batch.size(), pass.ms());
    }
    if (batch.empty() || !options.wants_logits) return {};
    return {.logits = decoder.logits(batch.size() - 1)};
}

}  // namespace surefoot
