// Finds the models among the names of a repository's or a folder's GGUF files, and picks one.
#pragma once

#include <string>
#include <vector>

namespace surefoot::hub {

struct GgufModel {
    std::string stem;                  // the file's name without part number and extension, in lower case
    std::string quant;                 // such as q4_k_m; the stem where that is missing or shared with another model
    std::vector<std::string> paths;    // several for a split model, in order
    std::vector<std::string> aliases;  // other QUANTs that mean it and no other model, such as its path
    bool is_default = false;

    // The QUANTs that mean this model. The empty one is among them for the default.
    std::vector<std::string> names() const;
};

// Leaves out what is not a language model, such as a vision projector. A draft head, such as eagle3-m-Q8_0.gguf,
// answers only to its file's name. For a split model it lists every part that the names promise, present or not.
std::vector<GgufModel> find_gguf_models(const std::vector<std::string>& paths);

// The image encoder that goes with the model at `model`, among the same paths; empty if there is none.
std::string choose_projector(const std::vector<std::string>& paths, const std::string& model);

// Null if none is called `quant`.
const GgufModel* choose_gguf_model(const std::vector<GgufModel>& models, const std::string& quant);

}  // namespace surefoot::hub
