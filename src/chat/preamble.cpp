#include "chat/preamble.h"

#include <algorithm>
#include <string>
#include <string_view>

#include "base/text.h"

namespace surefoot {

std::size_t preamble_length(TokenSpan prompt, const Messages& messages, const Vocabulary& vocabulary) {
    constexpr std::size_t searched_bytes = 256;
    const auto first = std::ranges::find(messages, Role::User, &Message::role);
    if (first == messages.end()) return 0;
    const std::string text = first->text();
    const std::string_view opening = trim(text).substr(0, searched_bytes);
    // From the end, since a short question may also be part of a tool's description.
    const std::size_t start = opening.empty() ? std::string::npos : vocabulary.decode(prompt).rfind(opening);
    if (start == std::string::npos) return 0;

    std::size_t length = 0;
    for (std::size_t bytes = 0; (bytes += vocabulary.piece(prompt[length]).size()) <= start;) ++length;
    // Another text may merge with the token before it.
    return length > 0 && !vocabulary.is_control(prompt[length - 1]) ? length - 1 : length;
}

}  // namespace surefoot
