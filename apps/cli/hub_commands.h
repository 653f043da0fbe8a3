// The commands that fetch, list and remove models. Each returns an exit status or throws Error.
#pragma once

#include <string>

namespace surefoot::cli {

// `surefoot pull`: prints the GGUF's path, after filling the model's warm start if asked to.
int pull(const std::string& model, bool warms_up);

// `surefoot models`
int list_models();

// `surefoot models rm`
int remove_model(const std::string& model);

// The GGUF's path. Pulls the model if need be, with progress on standard error.
std::string locate_model(const std::string& model);

}  // namespace surefoot::cli
