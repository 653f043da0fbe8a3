#include "support/toy_vocabulary.h"

#include <algorithm>
#include <map>

namespace surefoot::testing {
namespace {

std::vector<Vocabulary::Entry> toy_entries(const std::vector<std::string>& controls) {
    std::vector<Vocabulary::Entry> entries(256);
    for (std::size_t byte = 0; byte < 256; ++byte) entries[byte].piece = std::string(1, static_cast<char>(byte));
    entries.push_back({.piece = "<|im_end|>", .control = true, .end = true});
    entries.push_back({.piece = "<|im_start|>", .control = true});
    for (const std::string& piece : controls) entries.push_back({.piece = piece, .control = true});
    for (const char* piece :
         {"{\"", "\":", " \"", "\",", "\"}", "name", "true", "false", " the", "ing", "  ", "\n\n"}) {
        entries.push_back({.piece = piece});
    }
    return entries;
}

std::shared_ptr<const Vocabulary> with_longest_match(std::vector<Vocabulary::Entry> entries, Token eos) {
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
    return std::make_shared<const Vocabulary>(std::move(entries), encoder, Vocabulary::Framing{.eos = eos});
}

}  // namespace

std::shared_ptr<const Vocabulary> toy_vocabulary(const std::vector<std::string>& pieces,
                                                 const std::vector<std::string>& controls) {
    std::vector<Vocabulary::Entry> entries = toy_entries(controls);
    for (const std::string& piece : pieces) entries.push_back({.piece = piece});
    return with_longest_match(std::move(entries), toy_end);
}

std::shared_ptr<const Vocabulary> toy_vocabulary_with(const std::vector<Vocabulary::Entry>& more) {
    std::vector<Vocabulary::Entry> entries = toy_entries({});
    std::optional<Token> eos;
    for (const Vocabulary::Entry& entry : more) {
        auto same = std::ranges::find(entries, entry.piece, &Vocabulary::Entry::piece);
        if (same == entries.end()) same = entries.insert(same, entry);
        if (entry.end && !eos) eos = static_cast<Token>(same - entries.begin());
    }
    return with_longest_match(std::move(entries), eos.value_or(toy_end));
}

}  // namespace surefoot::testing
