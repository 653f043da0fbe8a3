// The sampling settings that a model's publisher recommends, which a GGUF keeps as general.sampling.*, and Ollama as
// parameters.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "cli/flags.h"

namespace surefoot::cli {

struct PublisherSetting {
    std::string key;    // in the GGUF, or in Ollama's words
    std::string field;  // a request's name for it, or else the end of the key
    std::string value;
    bool supported = false;
};

// Ollama's win over the file's.
std::vector<PublisherSetting> publisher_settings(const std::string& model,
                                                 const std::map<std::string, std::string>& metadata);

// Gives their values to the flags that have none. Warns of any that surefoot lacks, and if there are none at all.
void fill_from_publisher(const std::string& model, const std::string& file, std::vector<RequestFlag>& numbers);

}  // namespace surefoot::cli
