// Streams a growing text in whole characters, each byte once.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>

#include "base/utf8.h"

namespace surefoot {

class TextStreamer {
public:
    // `text` extends what has been streamed already, or is a prefix of it.
    std::string take(std::string_view text, bool finished) {
        std::string fresh = utf8_.push(text.substr(std::min(sent_, text.size())));
        sent_ = std::max(sent_, text.size());
        return finished ? fresh + utf8_.finish() : fresh;
    }

    std::size_t sent() const { return sent_; }

private:
    Utf8Stream utf8_;
    std::size_t sent_ = 0;
};

}  // namespace surefoot
