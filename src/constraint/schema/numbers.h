// A regex for the JSON numbers in a range. The digits are bounded, since small models run on in them, yet every double
// up to 1e308 and every 128-bit integer keeps a spelling.
#pragma once

#include <cstddef>
#include <string>

#include "constraint/schema/shape.h"

namespace surefoot::schema {

inline constexpr std::size_t most_whole_digits = 39;
inline constexpr std::size_t most_fraction_digits = 24;

struct NumberSpelling {
    bool whole = false;  // no point and no exponent
    // Past this many decimal places only zeros may follow, and there is no exponent.
    std::size_t places = unbounded;
    std::size_t fraction_digits = most_fraction_digits;
};

// Empty if no number is in the range. An exponent follows a mantissa from 1 up to 10.
std::string number_regex(const NumberShape& range, NumberSpelling spelling);

}  // namespace surefoot::schema
