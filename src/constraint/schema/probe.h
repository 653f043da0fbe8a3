// Asks llguidance about a small grammar on its own, before that becomes part of a schema's.
#pragma once

#include <cstdint>
#include <string>

namespace surefoot::schema {

enum class Probe : std::uint8_t { Usable, Empty, Unusable };

// `rules` must define `start`. It is Unusable if it does not compile within a small share of the limits.
Probe probe(const std::string& rules);

}  // namespace surefoot::schema
