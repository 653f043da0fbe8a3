#include "chat/format/atoms.h"

#include <algorithm>
#include <vector>

#include "base/text.h"

namespace surefoot::format {
namespace {

constexpr std::size_t longest_tag = 64;

std::vector<std::string_view> atoms_of(std::string_view text, const Vocabulary& vocabulary) {
    std::vector<std::string_view> atoms;
    for (; !text.empty(); text.remove_prefix(atoms.back().size()))
        atoms.push_back(text.substr(0, atom_size(text, vocabulary)));
    return atoms;
}

template <class Iterator>
std::size_t bytes_in_common(Iterator a, Iterator a_end, Iterator b, Iterator b_end) {
    std::size_t bytes = 0;
    for (; a != a_end && b != b_end && *a == *b; ++a, ++b) bytes += a->size();
    return bytes;
}

}  // namespace

std::size_t word_size(std::string_view text) {
    const auto in_word = [](char byte) {
        return is_digit(byte) || is_upper(byte) || (byte >= 'a' && byte <= 'z') || byte == '_' ||
               static_cast<unsigned char>(byte) >= 0x80;
    };
    return static_cast<std::size_t>(std::ranges::find_if_not(text, in_word) - text.begin());
}

std::size_t tag_size(std::string_view text, const Vocabulary& vocabulary) {
    if (const std::optional<Token> marker = vocabulary.marker_at(text)) return vocabulary.piece(*marker).size();
    text = text.substr(0, longest_tag);
    const bool square = text.starts_with('[');
    if (!square && !text.starts_with('<')) return 0;
    const std::size_t end =
        square ? text.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ_/ ", 1) : text.find_first_of("<>= \n", 1);
    return end != std::string_view::npos && end > 1 && text[end] == (square ? ']' : '>') ? end + 1 : 0;
}

std::size_t atom_size(std::string_view text, const Vocabulary& vocabulary) {
    const std::size_t tag = tag_size(text, vocabulary);
    return tag > 0 || text.empty() ? tag : std::max<std::size_t>(word_size(text), 1);
}

std::size_t common_start(std::string_view a, std::string_view b, const Vocabulary& vocabulary) {
    const auto first = atoms_of(a, vocabulary);
    const auto second = atoms_of(b, vocabulary);
    return bytes_in_common(first.begin(), first.end(), second.begin(), second.end());
}

std::size_t common_end(std::string_view a, std::string_view b, const Vocabulary& vocabulary) {
    const auto first = atoms_of(a, vocabulary);
    const auto second = atoms_of(b, vocabulary);
    return bytes_in_common(first.rbegin(), first.rend(), second.rbegin(), second.rend());
}

}  // namespace surefoot::format
