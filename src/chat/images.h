// Takes a conversation's images through its chat template, which knows only text. Each goes as a mark that nobody can
// guess, and the prompt is tokenized around the marks.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/json_fwd.h"
#include "chat/message.h"
#include "engine/prompt.h"

namespace surefoot {

// How every mark begins.
const std::string& image_mark();

// A text with marks as a list of parts, in which each mark follows a part of the type "image".
Json parts_around_images(std::string_view text);

class MarkedImages {
public:
    // Throws for an image that is damaged or too large, and Unsupported if there is one and `lay_out` is empty.
    MarkedImages(Messages messages, const LayOutImage& lay_out);

    // With the marks in their texts, and no ImagePart.
    const Messages& messages() const { return messages_; }
    bool empty() const { return layouts_.empty(); }

    // Sets the prompt's tokens and tiles, from what the template rendered.
    void encode(std::string_view markup, const Vocabulary& vocabulary, Prompt& prompt) const;

private:
    std::string add(const ImagePart& image, const LayOutImage& lay_out);

    Messages messages_;
    std::vector<ImageLayout> layouts_;
    std::vector<std::string> paths_;
};

}  // namespace surefoot
