#include "constraint/source_text.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <set>
#include <span>
#include <utility>

#include <fmt/core.h>

#include "base/decimal.h"
#include "base/json.h"
#include "base/text.h"

namespace surefoot {
namespace {

// A word, a run of digits, a run of white space, or any other character.
struct Chunk {
    enum class Kind : std::uint8_t { Word, Digits, Space, Mark };

    Kind kind;
    std::string_view text;  // one space for white space
    std::size_t begin;      // in code points
    std::size_t end;
};
using Chunks = std::span<const Chunk>;

Chunk::Kind kind_of(std::string_view character) {
    using enum Chunk::Kind;
    const auto lead = static_cast<unsigned char>(character[0]);
    char32_t code = character.size() == 1 ? lead : lead & (0x7FU >> character.size());
    for (const char byte : character.substr(1)) code = code << 6U | (static_cast<unsigned char>(byte) & 0x3FU);
    const auto within = [code](char32_t low, char32_t high) { return code >= low && code <= high; };
    if (within('0', '9')) return Digits;
    if (code == ' ' || within('\t', '\r') || code == 0x85 || code == 0xA0 || within(0x2000, 0x200A) ||
        within(0x2028, 0x2029) || code == 0x202F || code == 0x3000) {
        return Space;
    }
    // Scripts that put no spaces between words, from Thai to Chinese, are cut at every character.
    const bool alphabetic = within('a', 'z') || within('A', 'Z') || within(0xC0, 0x5BD) || within(0x5D0, 0x5F2) ||
                            within(0x620, 0x65F) || within(0x66E, 0x6D3) || within(0x900, 0xDFF) ||
                            within(0x1E00, 0x1FFF);
    return alphabetic && code != 0xD7 && code != 0xF7 && !within(0x964, 0x965) ? Word : Mark;
}

std::vector<Chunk> chunks_of(std::string_view text) {
    std::vector<Chunk> chunks;
    for (std::size_t at = 0, index = 0; at < text.size(); ++index) {
        std::size_t size = 1;
        while (at + size < text.size() && size < 4 && continues_character(text[at + size])) ++size;
        const std::string_view character = text.substr(at, size);
        const Chunk::Kind kind = kind_of(character);
        if (chunks.empty() || chunks.back().kind != kind || kind == Chunk::Kind::Mark) {
            chunks.push_back({kind, kind == Chunk::Kind::Space ? " " : character, index, index});
        } else if (kind != Chunk::Kind::Space) {
            chunks.back().text = {chunks.back().text.data(), chunks.back().text.size() + size};
        }
        ++chunks.back().end;
        at += size;
    }
    return chunks;
}

bool is_digits(Chunks chunks, std::size_t at, std::size_t least, std::size_t most) {
    return at < chunks.size() && chunks[at].kind == Chunk::Kind::Digits && chunks[at].text.size() >= least &&
           chunks[at].text.size() <= most;
}

bool is_one_of(Chunks chunks, std::size_t at, std::string_view marks) {
    return at < chunks.size() && chunks[at].text.size() == 1 && contains(marks, chunks[at].text);
}

int number_in(const Chunk& digits) { return std::stoi(std::string(digits.text)); }

bool is_year(Chunks chunks, std::size_t at) {
    return is_digits(chunks, at, 4, 4) && number_in(chunks[at]) >= 1000 && number_in(chunks[at]) < 3000;
}

// The year of a date such as 03.02.2026, 3/2/26 or 3 Feb 2026 that starts here.
std::optional<int> year_of_day_first(Chunks chunks, std::size_t at) {
    if (!is_digits(chunks, at, 1, 2) || number_in(chunks[at]) > 31 || at + 4 >= chunks.size()) return std::nullopt;
    const bool numeric = is_one_of(chunks, at + 1, "./-") && is_digits(chunks, at + 2, 1, 2);
    const bool named = is_one_of(chunks, at + 1, " /-") && chunks[at + 2].kind == Chunk::Kind::Word;
    if ((!numeric && !named) || chunks[at + 3].text != chunks[at + 1].text) return std::nullopt;
    if (is_year(chunks, at + 4)) return number_in(chunks[at + 4]);
    // Not a part of a longer run, such as a telephone number or an address.
    const bool alone = (at < 2 || chunks[at - 1].text != chunks[at + 1].text || !is_digits(chunks, at - 2, 1, 99)) &&
                       (!is_digits(chunks, at + 6, 1, 99) || chunks[at + 5].text != chunks[at + 1].text);
    const bool version = chunks[at + 1].text == "." && (chunks[at].text.size() < 2 || chunks[at + 2].text.size() < 2);
    if (numeric && alone && !version && is_digits(chunks, at + 4, 2, 2) && number_in(chunks[at + 2]) <= 31)
        return 2000 + number_in(chunks[at + 4]);
    return std::nullopt;
}

// The number of chunks from the first that spell a number with this magnitude, or zero.
std::size_t spelling_of(double magnitude, Chunks chunks) {
    std::size_t count = 1;
    const auto goes_on = [&] {
        return is_one_of(chunks, count, ".,") ? is_digits(chunks, count + 1, 1, 99)
                                              : is_one_of(chunks, count, " '") && is_digits(chunks, count + 1, 3, 3);
    };
    while (count < 16 && goes_on()) count += 2;
    for (;; count -= 2) {
        // The last mark is the decimal point or, before three digits, may group thousands.
        for (const bool decimal : {true, false}) {
            std::string digits(chunks[0].text);
            bool grouped = true;
            for (std::size_t i = 2; i < count; i += 2) {
                const bool point = decimal && i + 1 == count && is_one_of(chunks, i - 1, ".,");
                grouped = grouped && (point || chunks[i].text.size() == 3);
                digits.append(point ? "." : "").append(chunks[i].text);
            }
            double number = 0;
            std::from_chars(digits.data(), digits.data() + digits.size(), number);
            if (grouped && number == magnitude) return count;
        }
        // A space may also stand between two numbers.
        while (count > 1 && chunks[count - 2].kind != Chunk::Kind::Space) count -= 2;
        if (count == 1) return 0;
    }
}

// How many chunks from the first belong together, as those of 15.00 or 25/01/2018 do. The two of a range do not.
std::size_t indivisible(Chunks chunks) {
    if (!is_digits(chunks, 0, 1, 4)) return 1;
    const bool date = is_one_of(chunks, 1, "./-") && is_digits(chunks, 2, 1, 2) && is_digits(chunks, 4, 1, 4) &&
                      chunks[3].text == chunks[1].text;
    if (date) return 5;
    return is_one_of(chunks, 1, ".:") && is_digits(chunks, 2, 1, 99) ? 3 : 1;
}

bool same_text(std::string_view a, std::string_view b, bool ignore_case) {
    return a.size() == b.size() && (a == b || (ignore_case && lower_case(a) == lower_case(b)));
}

// Chunks [first, last).
struct Place {
    std::size_t first;
    std::size_t last;
};

std::vector<Place> places_of_string(std::string_view value, Chunks chunks, bool ignore_case) {
    std::vector<Place> places;
    const std::vector<Chunk> wanted = chunks_of(trim(value));
    const auto same = [&](const Chunk& a, const Chunk& b) { return same_text(a.text, b.text, ignore_case); };
    for (std::size_t at = 0; !wanted.empty() && at + wanted.size() <= chunks.size(); ++at) {
        if (std::ranges::equal(chunks.subspan(at, wanted.size()), wanted, same))
            places.push_back({at, at + wanted.size()});
    }
    return places;
}

std::vector<Place> places_of_number(double value, Chunks chunks) {
    std::vector<Place> places;
    for (std::size_t at = 0; at < chunks.size(); ++at) {
        const bool continues = at >= 2 && is_one_of(chunks, at - 1, ".,") && chunks[at - 2].kind == Chunk::Kind::Digits;
        if (chunks[at].kind != Chunk::Kind::Digits || continues) continue;
        const std::size_t count = spelling_of(std::abs(value), chunks.subspan(at));
        const bool minus = at > 0 && (chunks[at - 1].text == "-" || chunks[at - 1].text == "\u2212");
        if (count > 0 && (value >= 0 || minus)) places.push_back({value < 0 ? at - 1 : at, at + count});
    }
    return places;
}

std::vector<Place> places_of(const Json& value, Chunks chunks, bool ignore_case) {
    if (is_numeric(value)) return places_of_number(nearest_double(value), chunks);
    if (!value.is_string()) return {};
    return places_of_string(value.get_ref<const std::string&>(), chunks, ignore_case);
}

// How many chunks before the place a word of the key stands, up to a bound.
std::size_t distance_from_label(const Place& place, Chunks chunks, Chunks key) {
    constexpr std::size_t farthest = 12;
    for (std::size_t distance = 1; distance < farthest && distance <= place.first; ++distance) {
        const auto is_label = [&](const Chunk& word) {
            return word.text.size() > 2 && same_text(word.text, chunks[place.first - distance].text, true);
        };
        if (std::ranges::any_of(key, is_label)) return distance;
    }
    return farthest;
}

}  // namespace

struct SourceText::Chunked {
    std::vector<std::vector<Chunk>> texts;
};

SourceText::SourceText(std::vector<Message> messages) : messages_(std::move(messages)) {}
SourceText::~SourceText() = default;

const SourceText::Chunked& SourceText::chunked() const {
    std::call_once(once_, [this] {
        auto chunked = std::make_unique<Chunked>();
        for (const Message& message : messages_) chunked->texts.push_back(chunks_of(message.text));
        chunked_ = std::move(chunked);
    });
    return *chunked_;
}

std::string SourceText::passages() const {
    std::string choices = R"("")";
    for (std::size_t index = 0; index < messages_.size(); ++index) {
        if (!messages_[index].quotable) continue;
        Json escaped = Json::array();
        for (Chunks rest = chunked().texts[index]; !rest.empty();) {
            const std::size_t count = indivisible(rest);
            std::string text;
            for (const Chunk& chunk : rest.first(count)) text += chunk.text;
            rest = rest.subspan(count);
            const std::string quoted = dump_compact(text);
            escaped.push_back(quoted.substr(1, quoted.size() - 2));
        }
        if (!escaped.empty()) choices += " | %regex " + dump_compact({{"substring_chunks", escaped}});
    }
    return fmt::format("({}) & /([^ ]+( [^ ]+)*)?/", choices);
}

std::vector<int> SourceText::years() const {
    // A date may follow from those in the text, as a deadline or an expiry does.
    constexpr int years_before = 1;
    constexpr int years_after = 10;
    std::set<int> stated;
    std::set<int> dated;
    bool leading_one = false;
    for (std::size_t index = 0; index < messages_.size(); ++index) {
        const Chunks chunks = chunked().texts[index];
        for (std::size_t at = 0; at < chunks.size(); ++at) {
            if (is_year(chunks, at)) stated.insert(number_in(chunks[at]));
            const std::optional<int> year = year_of_day_first(chunks, at);
            // An instruction's date is today's, and is not what the answer copies.
            if (!year || !messages_[index].quotable) continue;
            leading_one = leading_one || chunks[at].text.starts_with('1');
            for (int near = *year - years_before; near <= *year + years_after; ++near) dated.insert(near);
            if (chunks[at + 4].text.size() == 4) continue;
            // Two digits leave the century open, and may also have stood first.
            stated.insert({*year - 100, 2000 + number_in(chunks[at])});
        }
    }
    if (dated.empty()) return {};
    dated.merge(stated);
    // The model may know of an earlier date, unless such a year could be the start of a copy.
    for (int year = 1000; year < 2000 && !leading_one; ++year) dated.insert(year);
    return {dated.begin(), dated.end()};
}

std::optional<Span> SourceText::locate(const Json& value, std::string_view key, bool ignore_case,
                                       std::optional<std::size_t> from) const {
    const std::vector<Chunk> key_words = chunks_of(key);
    for (std::size_t index = messages_.size(); index-- > 0;) {
        if (!messages_[index].quotable) continue;
        const std::optional<std::size_t> message = index == last_quotable() ? std::nullopt : std::optional(index);
        const Chunks chunks = chunked().texts[index];
        std::vector<Place> places = places_of(value, chunks, false);
        if (places.empty() && ignore_case) places = places_of(value, chunks, true);
        if (places.empty()) continue;
        const auto next = std::ranges::find_if(
            places, [&](const Place& place) { return from && chunks[place.first].begin >= *from; });
        const Place best = next != places.end() ? *next : std::ranges::min(places, {}, [&](const Place& place) {
            return distance_from_label(place, chunks, key_words);
        });
        return Span{chunks[best.first].begin, chunks[best.last - 1].end, message};
    }
    return std::nullopt;
}

bool SourceText::mentions(const Json& value) const {
    return std::ranges::any_of(chunked().texts, [&](Chunks chunks) { return !places_of(value, chunks, true).empty(); });
}

bool SourceText::alludes_to(std::string_view value) const {
    std::size_t words = 0;
    for (const Chunk& word : chunks_of(value)) {
        const std::size_t stem = std::min<std::size_t>(word.text.size(), 4);
        if (word.kind != Chunk::Kind::Word || stem < 3) continue;
        const auto alike = [&](const Chunk& other) {
            return same_text(word.text.substr(0, stem), other.text.substr(0, stem), true);
        };
        if (std::ranges::none_of(chunked().texts, [&](Chunks chunks) { return std::ranges::any_of(chunks, alike); }))
            return false;
        ++words;
    }
    return words > 0;
}

std::optional<std::size_t> SourceText::last_quotable() const {
    for (std::size_t index = messages_.size(); index-- > 0;) {
        if (messages_[index].quotable) return index;
    }
    return std::nullopt;
}

std::size_t SourceText::length() const {
    const std::optional<std::size_t> index = last_quotable();
    return index ? characters_in(messages_[*index].text) : 0;
}

std::size_t SourceText::names_outside(std::string_view lower) const {
    const std::optional<std::size_t> index = last_quotable();
    const Chunks chunks = index ? Chunks(chunked().texts[*index]) : Chunks();
    std::set<std::string_view> names;
    for (std::size_t at = 2; at < chunks.size(); ++at) {
        const char before = chunks[at - 2].text.back();
        const bool inside =
            chunks[at - 1].kind == Chunk::Kind::Space && (before == ',' || (before >= 'a' && before <= 'z'));
        if (inside && (is_upper(chunks[at].text[0]) || is_digit(chunks[at].text[0]))) names.insert(chunks[at].text);
    }
    return static_cast<std::size_t>(
        std::ranges::count_if(names, [&](std::string_view name) { return !contains(lower, lower_case(name)); }));
}

}  // namespace surefoot
