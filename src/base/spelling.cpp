#include "base/spelling.h"

#include <algorithm>
#include <cctype>
#include <numeric>
#include <utility>

namespace surefoot {
namespace {

// Lower case, without the marks by which people spell keywords differently: max_length, Max-Length, ref.
std::string folded(std::string_view name) {
    std::string out;
    for (const char c : name) {
        if (c != '_' && c != '-' && c != '$' && c != ' ') {
            out += static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
        }
    }
    return out;
}

// Swapping two neighbours counts as one edit.
std::size_t edit_distance(std::string_view a, std::string_view b) {
    std::vector<std::size_t> older;
    std::vector<std::size_t> previous(b.size() + 1);
    std::iota(previous.begin(), previous.end(), 0);
    for (std::size_t i = 1; i <= a.size(); ++i) {
        std::vector<std::size_t> row(b.size() + 1, i);
        for (std::size_t j = 1; j <= b.size(); ++j) {
            row[j] = std::min({previous[j] + 1, row[j - 1] + 1, previous[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
                row[j] = std::min(row[j], older[j - 2] + 1);
            }
        }
        older = std::exchange(previous, std::move(row));
    }
    return previous.back();
}

}  // namespace

std::string nearest_word(std::string_view word, const std::vector<std::string>& known) {
    const std::string ours = folded(word);
    std::string best;
    std::size_t allowed = ours.size() < 4 ? 1 : ours.size() < 8 ? 2 : 3;
    for (const std::string& candidate : known) {
        const std::string other = folded(candidate);
        if (std::max(ours.size(), other.size()) - std::min(ours.size(), other.size()) >= allowed) continue;
        if (const std::size_t distance = edit_distance(ours, other); distance < allowed) {
            best = candidate;
            allowed = distance;
        }
    }
    return best;
}

}  // namespace surefoot
