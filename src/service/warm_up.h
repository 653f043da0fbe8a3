// Fills a model's warm start from the model alone: it answers made-up questions about words of its own vocabulary.
#pragma once

#include <filesystem>
#include <functional>

namespace surefoot {

inline constexpr double full_warm_up_ms = 40'000;

// Does nothing if the model has a complete one, or does not generate text. It stops after `most_ms`, the load included,
// or when the table has enough. `observer` is told the part that is done, and may be empty. Throws Error.
void warm_up(const std::filesystem::path& model, double most_ms, const std::function<void(float)>& observer = {});

}  // namespace surefoot
