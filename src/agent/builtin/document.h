// A text file as a model should see it, in UTF-8 with LF, and edits to it that keep its encoding and line ends.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace surefoot::agent {

class Document {
public:
    // Nothing for a binary file. The encoding is what guess_encoding() says.
    static std::optional<Document> decode(std::string bytes);

    const std::string& text() const { return text_; }

    // The file's bytes with the one occurrence of `before` replaced. Throws InvalidInput if there are none or several,
    // or if the encoding cannot hold `after`.
    std::string replaced(std::string_view before, std::string_view after) const;

private:
    std::string mark_;  // the byte-order mark
    std::string encoding_;
    bool reversible_ = true;  // whether encoding the text gives the file's bytes again
    std::string decoded_;     // with the file's own line ends
    std::string text_;
};

}  // namespace surefoot::agent
