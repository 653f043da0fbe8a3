#include "support/toy_vocabulary.h"

#include <algorithm>
#include <map>

namespace surefoot::testing {

std::shared_ptr<const Vocabulary> toy_vocabulary(const std::vector<std::string>& pieces,
                                                 const std::vector<std::string>& controls) {
    std::vector<Vocabulary::Entry> entries(256);
    for (std::size_t byte = 0; byte < 256; ++byte) entries[byte].piece = std::string(1, static_cast<char>(byte));
    entries.push_back({.piece = "<|im_end|>", .control = true, .end = true});
    entries.push_back({.piece = "<|im_start|>", .control = true});
    for (const std::string& piece : controls) entries.push_back({.piece = piece, .control = true});
    for (const char* piece :
         {"{\"", "\":", " \"", "\",", "\"}", "name", "true", "false", " the", "ing", "  ", "\n\n"}) {
        entries.push_back({.piece = piece});
    }
    for (const std::string& piece : pieces) entries.push_back({.piece = piece});

    std::map<std::string, Token, std::less<>> ids;
    std::size_t longest = 1;
    for (std::size_t id = 0; id < entries.size(); ++id) {
        if (!entries[id].control) ids.emplace(entries[id].piece, static_cast<Token>(id));
        longest = std::max(longest, entries[id].piece.size());
    }
    const auto encoder = [ids, longest](std::string_view text, bool /*at_start*/) {
        Tokens tokens;
        while (!text.empty()) {
            std::size_t length = std::min(longest, text.size());
            while (!ids.contains(text.substr(0, length))) --length;
            tokens.push_back(ids.find(text.substr(0, length))->second);
            text.remove_prefix(length);
        }
        return tokens;
    };
    return std::make_shared<const Vocabulary>(std::move(entries), encoder, Vocabulary::Framing{.eos = toy_end});
}

}  // namespace surefoot::testing
