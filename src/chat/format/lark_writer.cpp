#include "chat/format/lark_writer.h"

#include <algorithm>

#include <fmt/format.h>

#include "chat/format/atoms.h"
#include "constraint/lark.h"

namespace surefoot::format {
namespace {

constexpr const char* empty_text = R"("")";

template <class Size>
std::string in_pieces(std::string_view text, Size size_of_next) {
    std::vector<std::string> pieces;
    for (std::size_t size = 0; !text.empty(); text.remove_prefix(size)) {
        size = std::clamp<std::size_t>(size_of_next(text), 1, text.size());
        pieces.push_back(lark_literal(text.substr(0, size)));
    }
    return pieces.empty() ? empty_text : fmt::to_string(fmt::join(pieces, " "));
}

std::size_t before_marker(std::string_view text, const Vocabulary& vocabulary) {
    std::size_t size = 0;
    while (size < text.size() && !vocabulary.control_at(text.substr(size))) ++size;
    return size;
}

}  // namespace

std::string LarkWriter::named(const char* prefix, const char* attributes, const std::string& body) {
    const auto [known, fresh] = names_.try_emplace(prefix + body);
    if (fresh) {
        known->second = fmt::format("{}_{}", prefix, count_++);
        rules_ += fmt::format("{}{}: {}\n", known->second, attributes, body);
    }
    return known->second;
}

std::string LarkWriter::rule(const std::string& body) { return named("rule", "", body); }

std::string LarkWriter::terminal(const std::string& body) { return named("TERMINAL", "", body); }

std::string LarkWriter::lazy(const std::string& body) { return named("lazy", "[lazy]", body); }

std::string LarkWriter::one_of(const std::vector<std::string>& alternatives) {
    return rule(fmt::to_string(fmt::join(alternatives, " | ")));
}

std::string LarkWriter::declare() { return fmt::format("rule_{}", count_++); }

void LarkWriter::define(const std::string& head, const std::vector<std::string>& alternatives) {
    rules_ += fmt::format("{}: {}\n", head, fmt::join(alternatives, "\n  | "));
}

std::string LarkWriter::text(std::string_view text) { return in_pieces(text, word_size); }

std::string LarkWriter::json_text(std::string_view text) {
    return in_pieces(text, [](std::string_view rest) -> std::size_t {
        if (rest.starts_with(", ") || rest.starts_with(": ")) return 2;
        return rest[0] == '"' ? rest.find('"', 1) + 1 : word_size(rest);
    });
}

std::string LarkWriter::phrase(std::string_view text) const {
    std::vector<std::string> parts;
    while (!text.empty()) {
        const std::optional<Token> marker = vocabulary_.control_at(text);
        const std::size_t size = marker ? vocabulary_.piece(*marker).size() : before_marker(text, vocabulary_);
        parts.push_back(marker ? fmt::format("<[{}]>", *marker) : LarkWriter::text(text.substr(0, size)));
        text.remove_prefix(size);
    }
    return parts.empty() ? empty_text : fmt::to_string(fmt::join(parts, " "));
}

std::string LarkWriter::free_text() { return terminal("/(?s:.+)/") + "?"; }

std::string LarkWriter::until(std::string_view phrase) {
    const std::size_t plain = before_marker(phrase, vocabulary_);
    const std::string lead = "/(?s:.*)/ " + lark_literal(phrase.substr(0, plain));
    if (plain == phrase.size()) return lazy(lead);
    return fmt::format("{} {}", plain == 0 ? free_text() : terminal(lead), this->phrase(phrase.substr(plain)));
}

std::string LarkWriter::grammar(const std::string& start) const { return fmt::format("start: {}\n{}", start, rules_); }

}  // namespace surefoot::format
