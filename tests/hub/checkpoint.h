// A tiny transformers checkpoint with random weights, which a test may alter before it is saved.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "base/json.h"

namespace surefoot::testing {

// The tokenizer has the 256 bytes, "he" (256), <|end|> (257), <|begin|> (258) and <think> (259).
struct Checkpoint {
    static constexpr std::int64_t vocabulary = 264;

    struct Tensor {
        std::vector<std::int64_t> shape;
        std::vector<float> values;  // exact in F16 and in BF16
    };

    // By config.json's model_type. Tensors of the same name and shape have the same values. "granitemoe" has four
    // experts; "granitemoehybrid" has them beside a shared one, and Mamba in its even layers.
    // "bert" has 64 positions and a WordPiece vocabulary: [PAD], [UNK], [CLS], [SEP], [MASK], then for each letter from
    // "a" (5) that letter and its continuation.
    explicit Checkpoint(const std::string& architecture, std::int64_t width = 64, int layers = 2);

    void add(const std::string& name, const std::vector<std::int64_t>& shape);
    // Gives a BERT the head of a cross-encoder.
    void add_classifier();
    // By name.
    std::map<std::string, std::string> files() const;
    // Returns `folder`.
    std::filesystem::path save(const std::filesystem::path& folder) const;

    Json config;
    Json tokenizer;
    Json tokenizer_config;
    std::map<std::string, Tensor> tensors;
    std::map<std::string, Json> other_files;
    std::string type = "F32";
    std::size_t shards = 1;

private:
    void make_bert(std::int64_t width, int layers);
    void add_mamba(const std::string& at, std::int64_t width);
};

}  // namespace surefoot::testing
