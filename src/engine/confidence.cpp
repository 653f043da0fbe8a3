#include "engine/confidence.h"

#include <algorithm>
#include <cmath>

#include "base/json.h"
#include "base/text.h"

namespace surefoot {
namespace {

// As "Blue Spice restaurant" does, which often means that the value ends in the wrong place.
bool mixes_names_and_words(std::string_view text) {
    bool word = false;
    bool name = false;
    for (const std::string_view piece : split(text, ' ')) {
        if (!piece.empty()) (piece[0] >= 'a' && piece[0] <= 'z' ? word : name) = true;
    }
    return word && name;
}

}  // namespace

// A logistic regression, in log-odds. docs/answers.md says what it was fitted on.
double confidence_in(const Json& value, const ValueEvidence& evidence) {
    const double probability = std::clamp(evidence.probability, 0.002, 0.998);
    const double own = std::log(probability / (1 - probability));
    const auto length = static_cast<double>(std::clamp<std::size_t>(evidence.text_length, 50, 1000));
    double odds = 0.05 - 0.45 * (std::log(length) - 5);
    if (value.is_null()) {
        // A small model is about as often right with a null that it doubts as with one that it is sure of.
        odds += 1.1 + 0.05 * own - 0.35 * static_cast<double>(std::min<std::size_t>(evidence.names_left_out, 2));
    } else if (value.is_number()) {
        // Its probability is spread over spellings such as 8.2 and 8.20.
        odds += 1.4 + 0.4 * own;
    } else {
        odds += 0.75 * own;
    }
    if ((value.is_string() || value.is_number()) && !evidence.in_text) odds -= 1.7;
    if (value.is_string() && evidence.shared) odds -= 0.95;
    if (value.is_string() && evidence.in_text && mixes_names_and_words(value.get_ref<const std::string&>()))
        odds -= 0.9;
    return 1 / (1 + std::exp(-odds));
}

}  // namespace surefoot
