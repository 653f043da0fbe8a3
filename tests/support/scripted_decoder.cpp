#include "support/scripted_decoder.h"

#include <algorithm>
#include <map>
#include <stdexcept>
#include <utility>

#include "base/hash.h"

namespace surefoot::testing {

Script noise(std::uint64_t seed) {
    return [seed](TokenSpan sequence, std::span<float> logits) {
        std::uint64_t state = seed;
        for (const Token token : sequence) state = mix(state + static_cast<std::uint64_t>(token));
        for (float& logit : logits) logit = static_cast<float>(mix(++state) % 8192) / 1024 - 4;
    };
}

Script recite(std::shared_ptr<const Vocabulary> vocabulary, std::string text, std::string marker) {
    return [vocabulary = std::move(vocabulary), text = std::move(text), marker = std::move(marker)](
               TokenSpan sequence, std::span<float> logits) {
        const std::string all = vocabulary->decode(sequence);
        const std::string written = all.substr(all.rfind(marker) + marker.size());
        std::size_t slips = written.size() <= text.size() ? 0 : 2;
        for (std::size_t i = 0; i < written.size() && slips < 2; ++i) slips += written[i] != text[i] ? 1 : 0;
        const std::string_view rest = slips < 2 ? std::string_view(text).substr(written.size()) : "";
        for (Token token = 0; vocabulary->contains(token); ++token) {
            const std::string& piece = vocabulary->piece(token);
            float logit =
                piece.size() == 1 && std::string_view("\"]}").find(piece[0]) != std::string_view::npos ? 1 : 0;
            if (vocabulary->is_end(token)) logit = 2;
            if (!piece.empty() && rest.starts_with(piece)) logit = 10 + static_cast<float>(piece.size());
            logits[static_cast<std::size_t>(token)] = logit;
        }
    };
}

ScriptedDecoder::ScriptedDecoder(std::shared_ptr<const Vocabulary> vocabulary, Script script, Shape shape)
    : vocabulary_(std::move(vocabulary)),
      script_(std::move(script)),
      shape_(shape),
      slots_(shape.slots),
      checkpoints_(shape.slots) {}

bool ScriptedDecoder::forward(std::span<const Input> batch) {
    const auto outputs = static_cast<std::size_t>(std::ranges::count_if(batch, &Input::wants_logits));
    if (batch.empty() || batch.size() > shape_.batch || outputs > shape_.outputs)
        throw std::logic_error("a batch of a bad size");
    if (!branched_.empty()) throw std::logic_error("no branch was kept");
    std::size_t cells = batch.size();
    for (const Tokens& tokens : slots_) cells += tokens.size();
    if (cells > shape_.cells) return false;
    if (on_forward) on_forward(batch);
    time->ms += pass_ms * (1 + token_share * static_cast<double>(batch.size() - 1));

    rows_.assign(batch.size(), {});
    paths_.assign(batch.size(), {});
    std::map<Slot, std::size_t> last_inputs;
    for (std::size_t i = 0; i < batch.size(); ++i) {
        const auto [slot, token, wants_logits, parent] = batch[i];
        Tokens& tokens = slots_.at(slot);
        if (parent && *parent != last_inputs.at(slot)) {
            const auto& [parents_slot, path] = paths_.at(*parent);
            if (!shape_.trees || shape_.recurrent || parents_slot != slot || path.size() + 1 < tokens.size())
                throw std::logic_error("a branch that has no place");
            branched_.insert(slot);
            tokens = path;
        }
        if (!vocabulary_->contains(token) || tokens.size() == shape_.length)
            throw std::logic_error("a foreign token or a full slot");
        tokens.push_back(token);
        last_inputs[slot] = i;
        if (!wants_logits && !parent && i + 1 < batch.size() && !batch[i + 1].parent) continue;
        paths_[i] = {slot, tokens};
        if (!wants_logits) continue;
        rows_[i].resize(vocabulary_->size());
        script_(tokens, rows_[i]);
    }
    return true;
}

void ScriptedDecoder::keep_branch(std::size_t input) {
    const auto& [slot, path] = paths_.at(input);
    if (!path.empty() && branched_.erase(slot) > 0) slots_[slot] = path;
}

std::span<float> ScriptedDecoder::logits(std::size_t input) {
    if (rows_.at(input).empty()) throw std::logic_error("logits that nobody wanted");
    return rows_[input];
}

std::size_t ScriptedDecoder::reachable(Slot slot, std::size_t length) const {
    if (length >= slots_.at(slot).size() || !shape_.recurrent) return std::min(length, slots_[slot].size());
    const auto after = checkpoints_[slot].upper_bound(length);
    return after == checkpoints_[slot].begin() ? 0 : *std::prev(after);
}

void ScriptedDecoder::truncate(Slot slot, std::size_t length) {
    slots_.at(slot).resize(reachable(slot, length));
    checkpoints_[slot].erase(checkpoints_[slot].upper_bound(slots_[slot].size()), checkpoints_[slot].end());
}

void ScriptedDecoder::share(Slot from, Slot to, std::size_t length) {
    slots_.at(to) = slots_.at(from);
    checkpoints_[to] = checkpoints_[from];
    truncate(to, length);
}

void ScriptedDecoder::checkpoint(Slot slot, bool /*lasting*/) { checkpoints_.at(slot).insert(slots_[slot].size()); }

}  // namespace surefoot::testing
