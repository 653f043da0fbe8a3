// Renders an assistant's message with a template, and cuts out the part that the model would have written.
#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json_fwd.h"
#include "chat/format/reply_format.h"
#include "chat/renderer.h"

namespace surefoot::format {

class Trial {
public:
    Trial(const Renderer& renderer, std::string_view source);

    const Vocabulary& vocabulary() const { return renderer_.vocabulary(); }
    const std::optional<ThoughtSyntax>& thought() const { return thought_; }
    const std::optional<Wrapper>& wrapper() const { return wrapper_; }
    const std::string& header() const { return header_; }

    // Without the header, a thought, and the end of the turn. Empty if the template refuses the message.
    std::string reply(const Json& message) const;
    // Where the first marker that ends a turn stands, or the size of the text.
    std::size_t turn_end_in(std::string_view text) const;

private:
    // All that follows the user's text.
    std::string after_user(const Json& messages, bool generation_prompt) const;
    void find_thought(std::string_view source, const std::string& prompt, const std::string& plain);
    void find_wrapper();

    const Renderer& renderer_;
    std::optional<ThoughtSyntax> thought_;
    std::optional<Wrapper> wrapper_;
    std::string header_;
    std::string ending_;  // what follows the text of a message
};

// The texts around the first occurrences of the words, which must come in this order. Nothing if one is missing.
std::optional<std::vector<std::string>> cut_at(std::string_view text, std::initializer_list<std::string_view> words);

// Nothing, unless the template writes calls in a way that is understood.
std::optional<CallSyntax> find_calls(const Trial& trial);

}  // namespace surefoot::format
