// The pool's models as Ollama lists and shows them. None of this loads one.
#pragma once

#include <vector>

#include "base/json_fwd.h"
#include "service/pool.h"

namespace surefoot::ollama {

// For /api/tags and /api/ps: those that can be used, and those that are loaded.
Json available_models(const std::vector<ModelStatus>& models);
Json running_models(const std::vector<ModelStatus>& models);

// For /api/show. Throws why the model cannot be used, if nothing is known of it.
Json model_card(const ModelStatus& model, bool thinks);

}  // namespace surefoot::ollama
