// Reads the vocabulary and the description out of a llama.cpp model.
#pragma once

#include <memory>
#include <string>

#include "model/description.h"
#include "model/vocabulary.h"

struct llama_model;

namespace surefoot {

// The result keeps the model alive.
std::shared_ptr<const Vocabulary> read_vocabulary(const std::shared_ptr<llama_model>& model);

ModelDescription read_description(const llama_model& model);

// The metadata value under `key`, or an empty string.
std::string read_metadata(const llama_model& model, const std::string& key);

}  // namespace surefoot
