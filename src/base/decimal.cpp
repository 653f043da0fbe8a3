#include "base/decimal.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <tuple>

#include <fmt/core.h>

#include "base/json.h"

namespace surefoot {

Decimal Decimal::parse(std::string_view text) {
    constexpr int largest_exponent = 100'000'000;
    const std::size_t e = std::min(text.find_first_of("eE"), text.size());
    int shift = 0;
    for (const char digit : text.substr(e)) {
        if (digit >= '0' && digit <= '9') shift = std::min(shift * 10 + (digit - '0'), largest_exponent);
    }
    if (text.find('-', e) != std::string_view::npos) shift = -shift;

    const bool negative = text.starts_with('-');
    std::string digits(text.substr(0, e).substr(negative ? 1 : 0));
    const auto point = static_cast<int>(std::min(digits.find('.'), digits.size()));
    std::erase(digits, '.');
    const std::size_t zeros = digits.find_first_not_of('0');
    if (zeros == std::string::npos) return {};
    return {negative, digits.substr(zeros, digits.find_last_not_of('0') + 1 - zeros),
            shift + point - 1 - static_cast<int>(zeros)};
}

Decimal Decimal::shortest(double value) { return parse(fmt::format("{}", value)); }

Decimal Decimal::of(const Json& number) { return parse(dump_compact(number)); }

int Decimal::places() const { return std::max(static_cast<int>(digits.size()) - 1 - exponent, 0); }

Decimal Decimal::next_above(int most_places) const {
    // The magnitude in units of the last place, cut off, with a digit in front for a carry.
    std::string units = "0" + digits;
    units.resize(static_cast<std::size_t>(std::max(exponent + 1 + most_places, 0)) + 1, '0');
    if (!negative || places() <= most_places) {
        auto digit = units.rbegin();
        for (; *digit == (negative ? '0' : '9'); ++digit) *digit = negative ? '9' : '0';
        *digit = static_cast<char>(*digit + (negative ? -1 : 1));
    }
    return parse(fmt::format("{}{}e-{}", negative ? "-" : "", units, most_places));
}

double Decimal::nearest_double() const {
    const std::string text = fmt::format("0.{}0e{}", digits, exponent + 1);
    double magnitude = exponent > 0 ? std::numeric_limits<double>::infinity() : 0;  // stays if it is out of range
    std::from_chars(text.data(), text.data() + text.size(), magnitude);
    return negative ? -magnitude : magnitude;
}

std::string Decimal::plain() const {
    std::string text = std::string(static_cast<std::size_t>(std::max(-exponent, 0)), '0') + digits;
    const auto whole = static_cast<std::size_t>(std::max(exponent, 0)) + 1;
    text.resize(std::max(text.size(), whole), '0');
    if (text.size() > whole) text.insert(whole, ".");
    return negative ? "-" + text : text;
}

std::strong_ordering Decimal::operator<=>(const Decimal& other) const {
    if (negative != other.negative) return other.negative <=> negative;
    const auto magnitude = [](const Decimal& number) {
        return std::tuple(!number.is_zero(), number.exponent, std::string_view(number.digits));
    };
    return negative ? magnitude(other) <=> magnitude(*this) : magnitude(*this) <=> magnitude(other);
}

Json exact_number(std::string_view text, double nearest) {
    // A double keeps any 15 digits. An integer would come back as 1e+20, which its reader takes for a float.
    const bool short_enough = text.size() <= 16 && std::isnormal(nearest);
    const bool integer = text.find_first_of(".eE") == std::string_view::npos;
    if (!integer && (short_enough || Decimal::parse(text) == Decimal::shortest(nearest))) return nearest;
    return Json::binary({text.begin(), text.end()});
}

bool is_long_number(const Json& value) { return value.is_binary(); }

bool is_numeric(const Json& value) { return value.is_number() || is_long_number(value); }

double nearest_double(const Json& value) {
    if (is_long_number(value)) return Decimal::of(value).nearest_double();
    return value.is_number() ? value.get<double>() : std::numeric_limits<double>::quiet_NaN();
}

}  // namespace surefoot
