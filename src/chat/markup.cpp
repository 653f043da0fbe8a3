#include "chat/markup.h"

#include <utility>

#include "base/json.h"
#include "base/text.h"

namespace surefoot {
namespace {

// Unicode keeps these code points for use inside programs. The first is an escape; the others say what it stands for.
constexpr std::string_view escape = "\uFDD0";
constexpr std::string_view for_itself = "\uFDD1";
constexpr std::string_view for_nothing = "\uFDD2";

}  // namespace

std::string shield(std::string_view text, const Vocabulary& vocabulary) {
    std::string result;
    while (!text.empty()) {
        std::size_t size = 1;
        while (size < text.size() && continues_character(text[size])) ++size;
        result += text.substr(0, size);
        if (text.starts_with(escape)) {
            result += for_itself;
        } else if (vocabulary.control_at(text)) {
            result.append(escape).append(for_nothing);
        }
        text.remove_prefix(size);
    }
    return result;
}

Json shield_json(const Json& value, const Vocabulary& vocabulary) {
    if (value.is_string()) return shield(value.get_ref<const std::string&>(), vocabulary);
    if (!value.is_structured()) return value;
    Json result(value.type());
    for (auto item = value.begin(); item != value.end(); ++item) {
        if (value.is_array()) {
            result.push_back(shield_json(*item, vocabulary));
        } else {
            result.get_ref<Json::object_t&>().emplace_back(shield(item.key(), vocabulary),
                                                           shield_json(*item, vocabulary));
        }
    }
    return result;
}

std::string with_shields_unescaped(std::string json) {
    for (const auto& [escaped, mark] : {std::pair(R"(\ufdd0\ufdd1)", for_itself), {R"(\ufdd0\ufdd2)", for_nothing}}) {
        std::string result;
        std::size_t from = 0;
        for (std::size_t at = 0; (at = json.find(escaped, from)) != std::string::npos;) {
            result.append(json, from, at - from).append(escape).append(mark);
            from = at + std::string_view(escaped).size();
        }
        json = result.append(json, from);
    }
    return json;
}

Tokens encode_more_markup(std::string_view text, const Vocabulary& vocabulary, bool at_start) {
    Tokens tokens;
    std::string plain;
    const auto flush = [&] {
        const Tokens part = at_start ? vocabulary.encode_start(plain) : vocabulary.encode(plain);
        tokens.insert(tokens.end(), part.begin(), part.end());
        plain.clear();
        at_start = true;
    };
    while (!text.empty()) {
        const std::string_view mark = text.starts_with(escape) ? text.substr(escape.size(), for_itself.size()) : "";
        if (mark == for_itself || mark == for_nothing) {
            plain += mark == for_itself ? escape : "";
            text.remove_prefix(escape.size() + mark.size());
        } else if (const std::optional<Token> control = vocabulary.control_at(text)) {
            const Vocabulary::Entry& entry = vocabulary.entry(*control);
            if (entry.strips_left) plain.resize(trim_right(plain).size());
            flush();
            tokens.push_back(*control);
            text.remove_prefix(entry.piece.size());
            if (entry.strips_right) text = trim_left(text);
        } else {
            plain += text[0];
            text.remove_prefix(1);
        }
    }
    flush();
    return tokens;
}

Tokens encode_markup(std::string_view text, const Vocabulary& vocabulary) {
    Tokens tokens = encode_more_markup(text, vocabulary, true);
    const Vocabulary::Framing& framing = vocabulary.framing();
    if (framing.add_bos && framing.bos && (tokens.empty() || tokens[0] != *framing.bos))
        tokens.insert(tokens.begin(), *framing.bos);
    return tokens;
}

}  // namespace surefoot
