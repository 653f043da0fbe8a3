#include "speculative/compat.h"

#include <algorithm>
#include <cstddef>
#include <utility>

#include <fmt/core.h>

#include "base/utf8.h"

namespace surefoot {
namespace {

// Models of one family pad their vocabularies differently, and rename the first few special tokens.
constexpr std::size_t size_tolerance = 128;
constexpr std::size_t first_compared_id = 5;

CompatResult refusal(const char* rule, const std::string& diagnostic) {
    return {false, rule, to_valid_utf8(diagnostic)};
}

std::string kind_of(const ModelDescription& model) {
    const char* kind = model.recurrent ? "recurrent" : "a transformer";
    return fmt::format("{} ({})", model.hybrid ? "hybrid" : kind, model.architecture);
}

std::string framing(bool adds, Token token, const char* name) {
    return adds ? fmt::format("adds {} (id {})", name, token) : fmt::format("adds no {}", name);
}

}  // namespace

CompatResult check_compat(const ModelDescription& target, const ModelDescription& draft) {
    if (target.recurrent || target.hybrid) {
        return refusal("architecture",
                       fmt::format("the target is {}, so its state cannot drop a rejected token; the draft is {}",
                                   kind_of(target), kind_of(draft)));
    }
    return check_vocabularies(target, draft);
}

CompatResult check_vocabularies(const ModelDescription& target, const ModelDescription& draft) {
    if (target.vocab_type != draft.vocab_type) {
        return refusal("vocab_type", fmt::format("the target's vocabulary type is {} and the draft's is {}",
                                                 target.vocab_type, draft.vocab_type));
    }
    if (target.add_bos != draft.add_bos || (target.add_bos && target.bos != draft.bos)) {
        return refusal("bos", fmt::format("the target {} and the draft {}", framing(target.add_bos, target.bos, "BOS"),
                                          framing(draft.add_bos, draft.bos, "BOS")));
    }
    if (target.add_eos != draft.add_eos || (target.add_eos && target.eos != draft.eos)) {
        return refusal("eos", fmt::format("the target {} and the draft {}", framing(target.add_eos, target.eos, "EOS"),
                                          framing(draft.add_eos, draft.eos, "EOS")));
    }
    const auto [smaller, larger] = std::minmax({target.token_texts.size(), draft.token_texts.size()});
    if (larger - smaller > size_tolerance) {
        return refusal("vocab_size",
                       fmt::format("the target has {} tokens and the draft has {}; they may differ by at most {}",
                                   target.token_texts.size(), draft.token_texts.size(), size_tolerance));
    }
    for (std::size_t id = first_compared_id; id < smaller; ++id) {
        if (target.token_texts[id] != draft.token_texts[id]) {
            return refusal("token_text", fmt::format("token {} is '{}' in the target and '{}' in the draft", id,
                                                     target.token_texts[id], draft.token_texts[id]));
        }
    }
    return {};
}

std::string way_around(const ModelDescription& target, const ModelDescription& draft) {
    if (target.token_texts.empty() || draft.token_texts.empty()) return {};
    std::string way;
    if (target.recurrent || target.hybrid) way = "with checkpoints of the target's state";
    if (!check_vocabularies(target, draft).compatible) {
        way += way.empty() ? "" : " and ";
        way += "by passing text between the two vocabularies";
    }
    return way;
}

}  // namespace surefoot
