// Finds a model's reply format by rendering trial conversations with its template.
#pragma once

#include <string>
#include <string_view>

#include "chat/format/reply_format.h"
#include "chat/renderer.h"

namespace surefoot::format {

struct Analysis {
    ReplyFormat format;
    bool native = false;        // the calls are the model's own, and not the generic ones
    bool writes_calls = false;  // the template writes them in that format
    // What the template writes between the user's text and the reply, and the part of it after the user's turn.
    std::string header;
    std::string turn_opening;
    std::string rendered;  // of all that the template wrote in the trials
};

Analysis analyse(const Renderer& renderer, std::string_view source);

}  // namespace surefoot::format
