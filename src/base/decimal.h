// Numbers as they were written, with no rounding.
//
// A Json holds a number as a 64-bit integer, or as a double that stands for its shortest decimal. Any other is a *long
// number*: parse_json() keeps its text, in a node for which is_number() is false, and dump_compact() writes that back.
#pragma once

#include <compare>
#include <string>
#include <string_view>

#include "base/json_fwd.h"

namespace surefoot {

// d.ddd times ten to the exponent.
struct Decimal {
    bool negative = false;
    std::string digits;  // no zero at either end; zero has none
    int exponent = 0;

    // Takes JSON's syntax. An exponent past a hundred million counts as that.
    static Decimal parse(std::string_view text);
    // The shortest that reads as this finite double.
    static Decimal shortest(double value);
    // Of a value for which is_numeric() holds.
    static Decimal of(const Json& number);

    bool is_zero() const { return digits.empty(); }
    // The digits after the point.
    int places() const;
    Decimal operator-() const { return {!negative && !is_zero(), digits, exponent}; }
    // The least number above this one that has no more than these places.
    Decimal next_above(int most_places) const;
    // Infinite past the largest.
    double nearest_double() const;
    // Without an exponent.
    std::string plain() const;

    bool operator==(const Decimal&) const = default;
    std::strong_ordering operator<=>(const Decimal& other) const;
};

// For JSON's spelling of a number that is no 64-bit integer, and the double that it reads as.
Json exact_number(std::string_view text, double nearest);

bool is_long_number(const Json& value);
// Any number, long or not.
bool is_numeric(const Json& value);
// NaN for what is no number.
double nearest_double(const Json& value);

}  // namespace surefoot
