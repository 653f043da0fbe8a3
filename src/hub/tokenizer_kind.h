// Finds the llama.cpp tokenizer that splits text as a tokenizer.json does.
// It compares the splitting rules themselves, so a fine-tune or a new model with known rules needs no entry here.
#pragma once

#include <string>
#include <vector>

#include "hub/json_file.h"

namespace surefoot::hub {

struct TokenizerKind {
    bool sentencepiece = false;  // or else byte-level BPE
    std::string pre_tokenizer;   // llama.cpp's name; BPE only
    bool space_prefix = false;   // SentencePiece only
    bool adds_bos = false;
    bool adds_eos = false;
};

// A stage of the pipeline is null, one step, or a Sequence of steps.
std::vector<Json> steps_of(const Json& stage);

// Throws Unsupported, showing the rule that has no counterpart.
TokenizerKind identify_tokenizer(const JsonFile& tokenizer);

}  // namespace surefoot::hub
