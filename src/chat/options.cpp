#include "chat/options.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <utility>

#include <fmt/core.h>

#include "base/error.h"

namespace surefoot {
namespace {

double as_double(Number value) {
    return std::visit([](auto each) { return static_cast<double>(each); }, value);
}

// A value that is on its way into the options.
struct GivenNumber {
    std::string path;
    Number value;

    float real(double least, double most) const {
        const double number = as_double(value);
        if (number >= least && number <= most) return static_cast<float>(number);
        throw Error::at(path, fmt::format("must be a number from {} to {}", least, most));
    }

    std::int64_t integer(std::int64_t least) const {
        require_count(as_double(value), least, most_count, path);
        return static_cast<std::int64_t>(as_double(value));
    }

    std::size_t count(std::int64_t least) const { return static_cast<std::size_t>(integer(least)); }

    // As for llama-server and Ollama, -1 is none.
    std::size_t limit() const { return as_double(value) == -1 ? std::numeric_limits<std::size_t>::max() : count(1); }

    // As for llama-server, -1 asks for a random one. Some languages write every number with a fraction.
    std::optional<std::uint64_t> seed() const {
        const double number = as_double(value);
        if (number == -1) return std::nullopt;
        if (const auto* exact = std::get_if<std::uint64_t>(&value)) return *exact;
        if (const auto* exact = std::get_if<std::int64_t>(&value)) return static_cast<std::uint64_t>(*exact);
        if (std::trunc(number) != number || number < -0x1p63 || number >= 0x1p64)
            throw Error::at(path, "must be an integer of 64 bits");
        return number < 0 ? static_cast<std::uint64_t>(static_cast<std::int64_t>(number))
                          : static_cast<std::uint64_t>(number);
    }
};

struct NumberOption {
    std::string_view name;
    void (*set)(GenerationOptions& options, const GivenNumber& given);
};

constexpr std::array<NumberOption, 10> number_table{{
    {"max_tokens", [](auto& to, auto& given) { to.max_tokens = given.limit(); }},
    {"temperature", [](auto& to, auto& given) { to.sampling.sampler.temperature = given.real(0, 2); }},
    {"seed", [](auto& to, auto& given) { to.seed = given.seed(); }},
    {"top_k", [](auto& to, auto& given) { to.sampling.sampler.top_k = given.integer(-1) < 0 ? 0 : given.count(0); }},
    {"top_p", [](auto& to, auto& given) { to.sampling.sampler.top_p = given.real(0, 1); }},
    {"min_p", [](auto& to, auto& given) { to.sampling.sampler.min_p = given.real(0, 1); }},
    {"repeat_penalty", [](auto& to, auto& given) { to.sampling.penalties.repeat = given.real(0.01, 100); }},
    // -1 wraps round to the whole sequence, which is what it means to llama-server.
    {"repeat_last_n", [](auto& to, auto& given) { to.sampling.penalties.repeat_window = given.count(-1); }},
    {"presence_penalty", [](auto& to, auto& given) { to.sampling.penalties.presence = given.real(-2, 2); }},
    {"frequency_penalty", [](auto& to, auto& given) { to.sampling.penalties.frequency = given.real(-2, 2); }},
}};

}  // namespace

Constraint Constraint::any_object(std::string path) { return {SchemaRule{{{"type", "object"}}}, std::move(path)}; }

std::vector<std::string_view> number_options() {
    std::vector<std::string_view> names;
    for (const NumberOption& option : number_table) names.push_back(option.name);
    return names;
}

void set_number(GenerationOptions& options, std::string_view name, Number value, const std::string& path) {
    const auto* option = std::ranges::find(number_table, name, &NumberOption::name);
    if (option == number_table.end())
        throw Error::at(path, "is not supported here; leave it out", ErrorCode::Unsupported);
    option->set(options, {path, value});
}

void require_count(double value, std::int64_t least, std::int64_t most, const std::string& path) {
    if (std::trunc(value) == value && value >= static_cast<double>(least) && value <= static_cast<double>(most)) return;
    throw Error::at(path, fmt::format("must be an integer from {} to {}", least, most));
}

}  // namespace surefoot
