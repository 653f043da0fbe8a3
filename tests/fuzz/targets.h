// The fuzz targets. Each gives its input to one of surefoot's parsers and checks what must hold of the result. The
// parser may refuse the input with an Error that is not Internal.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

namespace surefoot::fuzz {

void gbnf(std::string_view input);
void regex(std::string_view input);
void reply(std::string_view input);
void request(std::string_view input);
void safetensors(std::string_view input);
void schema(std::string_view input);
void snapshot(std::string_view input);

struct Target {
    std::string_view name;  // also of its folder in seeds/
    void (*run)(std::string_view input);
};

inline constexpr std::array targets{Target{"gbnf", gbnf},        Target{"regex", regex},
                                    Target{"reply", reply},      Target{"request", request},
                                    Target{"schema", schema},    Target{"safetensors", safetensors},
                                    Target{"snapshot", snapshot}};

struct Finding {
    std::string claim;  // what does not hold
    std::string detail;
};

// Throws a Finding unless the claim holds.
void require(bool holds, std::string_view claim, std::string_view detail = {});

std::optional<Finding> try_input(const Target& target, std::string_view input);

}  // namespace surefoot::fuzz
