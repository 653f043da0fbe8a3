// Whether one model can draft for another token by token.
#pragma once

#include <string>

#include "model/description.h"

namespace surefoot {

struct CompatResult {
    bool compatible = true;
    std::string rule;        // the first that failed: architecture, vocab_type, bos, eos, vocab_size or token_text
    std::string diagnostic;  // both sides' values; empty on success
};

CompatResult check_compat(const ModelDescription& target, const ModelDescription& draft);

// The same rules without `architecture`: whether the two can exchange token ids.
CompatResult check_vocabularies(const ModelDescription& target, const ModelDescription& draft);

// How a refused pair would run if the user insists, or an empty string when it cannot.
std::string way_around(const ModelDescription& target, const ModelDescription& draft);

}  // namespace surefoot
