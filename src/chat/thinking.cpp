#include "chat/thinking.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "chat/options.h"

namespace surefoot {
namespace {

struct Effort {
    std::string_view name;
    std::optional<std::size_t> budget;
};
constexpr std::array<Effort, 7> efforts{
    {{"none", 0}, {"minimal", 128}, {"low", 512}, {"medium", 2048}, {"high", {}}, {"xhigh", {}}, {"max", {}}}};

}  // namespace

void Thinking::set_budget(double tokens, const std::string& path) {
    require_count(tokens, -1, most_count, path);
    budget = tokens < 0 ? std::nullopt : std::optional(static_cast<std::size_t>(tokens));
    enabled = tokens != 0;
}

void Thinking::set_effort(std::string_view name, const std::string& path) {
    const auto* found = std::ranges::find(efforts, name, &Effort::name);
    if (found == efforts.end()) throw Error::at(path, "must be none, minimal, low, medium, high, xhigh or max");
    effort = name;
    budget = found->budget;
    enabled = budget != std::size_t{0};
}

}  // namespace surefoot
