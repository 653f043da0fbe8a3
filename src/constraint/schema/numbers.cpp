#include "constraint/schema/numbers.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <vector>

#include <fmt/core.h>

namespace surefoot::schema {
namespace {

using Choices = std::vector<std::string>;

constexpr int least_exponent = -323;

std::size_t whole_digits(const Decimal& number) { return static_cast<std::size_t>(std::max(number.exponent, 0)) + 1; }

// From the first digit before the point.
std::string aligned(const Decimal& number) {
    return std::string(static_cast<std::size_t>(std::max(-number.exponent, 0)), '0') + number.digits;
}

std::string either(const Choices& choices) {
    std::string out;
    for (const std::string& choice : choices) out += (out.empty() ? "" : "|") + choice;
    return choices.size() > 1 ? "(" + out + ")" : out;
}

// Numbers with a fixed count of digits before the point, between two digit strings that go on in zeros.
class Digits {
public:
    Digits(std::size_t whole, NumberSpelling spelling)
        : whole_(whole),
          places_(spelling.whole ? 0 : std::min(spelling.places, spelling.fraction_digits)),
          spelling_(spelling) {}

    // Without `high`, up to all nines.
    void between(const std::string& low, const std::optional<std::string>& high, Choices& out) const {
        extend("", 0, low, high ? &*high : nullptr, out);
    }

    // What may follow `done` digits when neither bound matters any more.
    std::string free_rest(std::size_t done) const {
        const std::string whole = done < whole_ ? fmt::format("[0-9]{{{}}}", whole_ - done) : "";
        return whole + fraction(std::max(done, whole_) - whole_, true);
    }

private:
    std::string fraction(std::size_t done, bool any_digits) const {
        if (spelling_.whole) return "";
        const std::size_t left = spelling_.fraction_digits - done;
        const std::size_t free = any_digits ? places_ - done : 0;
        if (free == 0 || free == left) {
            const char* digit = free == 0 ? "0" : "[0-9]";
            return done == 0 ? fmt::format(R"((\.{}{{1,{}}})?)", digit, left) : fmt::format("{}{{0,{}}}", digit, left);
        }
        if (done == 0) return fmt::format(R"((\.[0-9]{{1,{}}}0{{0,{}}})?)", free, left - free);
        return fmt::format("[0-9]{{0,{}}}0{{0,{}}}", free, left - free);
    }

    // `written` equals the start of each bound that is still passed.
    void extend(const std::string& written, std::size_t done, std::string_view low, const std::string* high,
                Choices& out) const {
        const bool above_low = done >= low.size();
        if (above_low && high == nullptr) return out.push_back(written + free_rest(done));
        if (above_low && done >= whole_) {
            const bool last = done >= high->size() || done == whole_ + places_;
            out.push_back(last ? written + fraction(done - whole_, false) : written);
            if (last) return;
        }
        if (done == whole_ + places_) return;

        const std::string start = done == whole_ ? written + "\\." : written;
        char from = above_low ? '0' : low[done];
        char to = high == nullptr ? '9' : (done < high->size() ? (*high)[done] : '0');
        if (from > to) return;
        if (done + 1 < low.size()) {
            extend(start + from, done + 1, low, from == to ? high : nullptr, out);
            ++from;
        }
        if (high != nullptr && from <= to) extend(start + to--, done + 1, "", high, out);
        if (from <= to) out.push_back(fmt::format("{}[{}-{}]{}", start, from, to, free_rest(done + 1)));
    }

    std::size_t whole_;
    std::size_t places_;
    NumberSpelling spelling_;
};

void add_plain(const Decimal& low, const Decimal& high, std::size_t longest, NumberSpelling spelling, Choices& out) {
    std::size_t first = whole_digits(low);
    std::size_t last = std::min(whole_digits(high), longest);
    if (first > last) return;
    const auto high_at = [&](std::size_t length) {
        return length == whole_digits(high) ? std::optional(aligned(high)) : std::nullopt;
    };
    Digits(first, spelling).between(aligned(low), high_at(first), out);
    if (++first <= last && high_at(last)) {
        Digits(last, spelling).between("1", high_at(last), out);
        --last;
    }
    if (first > last) return;
    out.push_back(fmt::format("[1-9][0-9]{{{},{}}}{}", first - 1, last - 1, Digits(0, spelling).free_rest(0)));
}

std::string exponents(int low, int high) {
    const auto magnitudes = [](int from, int to) {
        Choices choices;
        add_plain(Decimal::shortest(from), Decimal::shortest(to), 3, {.whole = true}, choices);
        return "0?" + either(choices);
    };
    Choices signs;
    if (low < 0) signs.push_back("-" + magnitudes(std::max(-high, 1), -low));
    if (high >= 0) signs.push_back("\\+?" + magnitudes(std::max(low, 0), high));
    return "[eE]" + either(signs);
}

void add_scientific(const Decimal& low, const Decimal& high, NumberSpelling spelling, Choices& out) {
    const auto add = [&](const std::string& from, const std::optional<std::string>& to, int first, int last) {
        Choices mantissas;
        Digits(1, spelling).between(from, to, mantissas);
        first = std::max(first, least_exponent);
        if (first <= last && !mantissas.empty()) out.push_back(either(mantissas) + exponents(first, last));
    };
    if (high.is_zero()) return;
    const int least = low.is_zero() ? least_exponent - 1 : low.exponent;
    if (least == high.exponent) return add(low.digits, high.digits, least, least);
    add(low.digits, std::nullopt, least, least);
    add("1", std::nullopt, least + 1, high.exponent - 1);
    add("1", high.digits, high.exponent, high.exponent);
}

std::string magnitudes(const Decimal& low, const Decimal& high, NumberSpelling spelling) {
    const bool scientific = !spelling.whole && spelling.places == unbounded;
    Choices choices;
    add_plain(low, high, scientific ? most_whole_digits : std::max(most_whole_digits, whole_digits(low) + 1), spelling,
              choices);
    if (scientific) add_scientific(low, high, spelling, choices);
    return either(choices);
}

std::string signed_numbers(const Decimal& low, const Decimal& high, NumberSpelling spelling) {
    if (low > high) return "";
    std::string positive = high.negative ? "" : magnitudes(std::max(low, Decimal{}), high, spelling);
    if (low == -high && low.negative && !spelling.whole) return "-?" + positive;
    // Parsers read -0 as a float, which draft 4 does not count as an integer.
    const Decimal least = Decimal::shortest(spelling.whole ? 1 : 0);
    const std::string negative = low.negative ? magnitudes(std::max(-high, least), -low, spelling) : "";
    if (negative.empty()) return positive;
    return positive.empty() ? "-" + negative : either({"-" + negative, positive});
}

// The least number from the bound on that has no more than these places. Without them it is one that also stays inside
// the bound for a reader who rounds both to doubles.
Decimal least_inside(const Bound& bound, std::optional<int> places) {
    if (places) return bound.open || bound.value.places() > *places ? bound.value.next_above(*places) : bound.value;
    if (!bound.open) return bound.value;
    const double next = std::nextafter(bound.value.nearest_double(), std::numeric_limits<double>::infinity());
    return std::isfinite(next) ? Decimal::shortest(next) : bound.value.next_above(0);
}

}  // namespace

std::string number_regex(const NumberShape& range, NumberSpelling spelling) {
    // Spelling out the largest double would triple the regex of every plain number.
    const Decimal far = Decimal::shortest(1e308);
    const Bound low = range.low.value_or(Bound{-far});
    const Bound high = range.high.value_or(Bound{far});
    const auto between = [&](std::optional<int> places) {
        return signed_numbers(least_inside(low, places), -least_inside({-high.value, high.open}, places), spelling);
    };
    if (spelling.whole) return between(0);
    if (std::string regex = between(std::nullopt); !regex.empty()) return regex;
    // A range that lies between two doubles, or that only more digits can reach.
    const int places = std::max(low.value.places(), high.value.places()) + 1;
    spelling.fraction_digits += static_cast<std::size_t>(places) + whole_digits(low.value);
    return between(places);
}

}  // namespace surefoot::schema
