// A message that mentions fields or settings by their paths, so that each front end can put them in its own words: a
// flag, a JSON field, a keyword argument.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace surefoot {

// A front end's word for each path that it calls otherwise.
using Wording = std::map<std::string, std::string>;

class Phrase {
public:
    Phrase() = default;
    explicit Phrase(std::string text) : pieces_{{std::move(text), false}} {}

    // A path that has not been worded stands for itself.
    std::string text() const;
    Phrase worded(const Wording& wording) const;

    friend Phrase mention(std::string path);
    friend Phrase operator+(Phrase left, const Phrase& right);
    friend Phrase operator+(Phrase left, std::string_view right);
    friend Phrase operator+(std::string_view left, const Phrase& right);

private:
    struct Piece {
        std::string text;
        bool is_path = false;
    };

    std::vector<Piece> pieces_;
};

// As in `"raise " + mention("context")`. The engine's settings are context, gpu_layers, chat_template, draft_anyway
// and speculate.
Phrase mention(std::string path);

}  // namespace surefoot
