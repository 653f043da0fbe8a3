#include "constraint/schema/numbers.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include <fmt/core.h>

namespace surefoot::schema {
namespace {

using Choices = std::vector<std::string>;

constexpr int least_exponent = -323;

// A magnitude, d.ddd times ten to the exponent. Zero has no digits.
struct Decimal {
    std::string digits;
    int exponent = 0;

    // A bound means the shortest decimal that reads as its double, not that double's exact value.
    static Decimal of(long double magnitude) {
        const bool whole = magnitude < 0x1p64L && std::trunc(magnitude) == magnitude;
        return parse(whole ? std::to_string(static_cast<std::uint64_t>(magnitude))
                           : fmt::format("{}", static_cast<double>(magnitude)));
    }

    static Decimal parse(const std::string& text) {
        const std::size_t e = text.find('e');
        Decimal decimal{text.substr(0, e), e == std::string::npos ? 0 : std::stoi(text.substr(e + 1))};
        decimal.exponent += static_cast<int>(std::min(decimal.digits.find('.'), decimal.digits.size())) - 1;
        std::erase(decimal.digits, '.');
        const std::size_t zeros = decimal.digits.find_first_not_of('0');
        if (zeros == std::string::npos) return {"", least_exponent - 1};
        decimal.exponent -= static_cast<int>(zeros);
        decimal.digits = decimal.digits.substr(zeros, decimal.digits.find_last_not_of('0') + 1 - zeros);
        return decimal;
    }

    std::size_t whole_digits() const { return static_cast<std::size_t>(std::max(exponent, 0)) + 1; }
    // From the first digit before the point.
    std::string aligned() const {
        return digits.empty() ? "" : std::string(static_cast<std::size_t>(std::max(-exponent, 0)), '0') + digits;
    }
};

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
          places_(spelling.whole ? 0 : std::min(spelling.places, most_fraction_digits)),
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
        const std::size_t left = most_fraction_digits - done;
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
    std::size_t first = low.whole_digits();
    std::size_t last = std::min(high.whole_digits(), longest);
    if (first > last) return;
    const auto high_at = [&](std::size_t length) {
        return length == high.whole_digits() ? std::optional(high.aligned()) : std::nullopt;
    };
    Digits(first, spelling).between(low.aligned(), high_at(first), out);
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
        add_plain(Decimal::of(from), Decimal::of(to), 3, {.whole = true}, choices);
        return "0?" + either(choices);
    };
    Choices signs;
    if (low < 0) signs.push_back("-" + magnitudes(std::max(-high, 1), -low));
    if (high >= 0) signs.push_back("\\+?" + magnitudes(std::max(low, 0), high));
    return "[eE]" + either(signs);
}

void add_scientific(const Decimal& low, const Decimal& high, Choices& out) {
    const auto add = [&](const std::string& from, const std::optional<std::string>& to, int first, int last) {
        Choices mantissas;
        Digits(1, {}).between(from, to, mantissas);
        first = std::max(first, least_exponent);
        if (first <= last && !mantissas.empty()) out.push_back(either(mantissas) + exponents(first, last));
    };
    if (low.exponent == high.exponent) return add(low.digits, high.digits, low.exponent, low.exponent);
    add(low.digits, std::nullopt, low.exponent, low.exponent);
    add("1", std::nullopt, low.exponent + 1, high.exponent - 1);
    add("1", high.digits, high.exponent, high.exponent);
}

std::string magnitudes(long double from, long double to, NumberSpelling spelling) {
    const Decimal low = Decimal::of(from);
    const Decimal high = Decimal::of(to);
    const bool scientific = !spelling.whole && spelling.places == unbounded;
    Choices choices;
    add_plain(low, high, scientific ? most_whole_digits : std::max(most_whole_digits, low.whole_digits() + 1), spelling,
              choices);
    if (scientific) add_scientific(low, high, choices);
    return either(choices);
}

// The nearest value inside the bound. `inwards` is 1 for a lower bound and -1 for an upper one.
long double closed(const Bound& bound, int inwards, bool whole) {
    constexpr double largest = std::numeric_limits<double>::max();
    // Spelling out the largest double would triple the regex of every plain number.
    const long double value = std::isinf(bound.value) ? std::copysign(1e308, bound.value) : bound.value;
    const long double rounded = inwards > 0 ? std::ceil(value) : std::floor(value);
    if (whole && (!bound.open || rounded != value)) return rounded;
    if (whole && std::abs(value) < 0x1p63L) return value + inwards;
    return bound.open ? std::nextafter(static_cast<double>(value), inwards * largest) : value;
}

}  // namespace

std::string number_regex(const NumberShape& range, NumberSpelling spelling) {
    const long double low = closed(range.low, 1, spelling.whole);
    const long double high = closed(range.high, -1, spelling.whole);
    if (low > high) return "";
    std::string positive = high >= 0 ? magnitudes(std::max(low, 0.0L), high, spelling) : "";
    if (low == -high && low < 0 && !spelling.whole) return "-?" + positive;
    // Parsers read -0 as a float, which draft 4 does not count as an integer.
    const long double least = spelling.whole ? 1 : 0;
    const std::string negative = low < 0 ? magnitudes(std::max(-high, least), -low, spelling) : "";
    if (negative.empty()) return positive;
    return positive.empty() ? "-" + negative : either({"-" + negative, positive});
}

}  // namespace surefoot::schema
