#include "constraint/schema/explanation.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/spelling.h"
#include "constraint/schema/dialect.h"
#include "constraint/schema/rewriter.h"
#include "constraint/schema/writer.h"

namespace surefoot::schema {
namespace {

// The pointer in the schema as it was written, before `nullable` moved anything.
std::string written_pointer(const Document& document, const Node& node) {
    std::string pointer = node.pointer;
    constexpr std::string_view moved = "/anyOf/1";
    for (std::size_t at = pointer.rfind(moved); at != std::string::npos;) {
        const std::size_t end = at + moved.size();
        const Json& holder = document.root().at(Json::json_pointer(pointer.substr(0, at)));
        if ((end == pointer.size() || pointer[end] == '/') && holder.contains(nullable_marker)) {
            pointer.erase(at, moved.size());
        }
        at = at == 0 ? std::string::npos : pointer.rfind(moved, at - 1);
    }
    return pointer;
}

std::string likely_keyword(std::string_view name) {
    if (name == "min") return "minimum";
    if (name == "max") return "maximum";
    if (name.starts_with("x-") || name.starts_with('_')) return {};  // extensions, and keywords switched off
    std::vector<std::string> known;
    for (const Keyword& keyword : all_keywords()) known.emplace_back(keyword.name);
    return nearest_word(name, known);
}

// OpenAPI's formats for numbers, and content keywords outside draft 7, are notes that nobody expects to be enforced.
bool is_plain_note(const Keyword& keyword, const Json& value) {
    if (keyword.name == "format") return value == "int32" || value == "int64" || value == "float" || value == "double";
    return !keyword.constrains() || keyword.name.starts_with("content");
}

bool satisfiable(const Document& document, const Node& node) {
    Rewriter rewriter(document);
    return Writer(rewriter).write(*node.schema).has_value();
}

}  // namespace

std::vector<Enforcement> enforcement_of(const Document& document, const std::set<Place>& loosened) {
    std::vector<Enforcement> all;
    std::set<const Json*> added;  // the null branches of `nullable`
    for (const Node& node : document.nodes()) {
        if (added.contains(node.schema)) continue;
        const std::string pointer = written_pointer(document, node);
        for (const Clause& clause : node.clauses) {
            const std::string_view name = clause.keyword->name;
            const bool nullable = name == "anyOf" && node.schema->contains(nullable_marker);
            if (nullable && !clause.subschemas.empty()) added.insert(clause.subschemas[0]);
            const bool later = loosened.contains({node.schema, name}) ||
                               (name != "maxContains" && loosened.contains({node.schema, clause.keyword->needs}));
            all.push_back({pointer, std::string(nullable ? "nullable" : name), !later});
        }
    }
    return all;
}

std::vector<std::string> warnings_about(const Document& document) {
    constexpr std::size_t most_guesses = 1000;  // each is held against every keyword
    std::vector<std::string> warnings;
    std::map<std::string_view, std::string> guesses;
    for (const Node& node : document.nodes()) {
        if (!node.schema->is_object()) continue;
        for (const auto& [name, value] : node.schema->get_ref<const Json::object_t&>()) {
            std::string reason;
            if (const Keyword* keyword = find_keyword(name)) {
                if (!is_plain_note(*keyword, value)) reason = document.why_ignored(*node.schema, *keyword, value);
            } else {
                const auto [guess, fresh] = guesses.try_emplace(name);
                if (fresh && guesses.size() <= most_guesses) guess->second = likely_keyword(name);
                if (!guess->second.empty())
                    reason = fmt::format("it is no keyword; did you mean \"{}\"?", guess->second);
            }
            if (reason.empty()) continue;
            warnings.push_back(
                fmt::format("\"{}\" at #{} has no effect: {}", name, written_pointer(document, node), reason));
        }
    }
    return warnings;
}

std::string find_contradiction(const Document& document) {
    const Node* culprit = &document.nodes().front();
    std::set<const Node*> seen{culprit};
    // Each question compiles a subschema, so only so many are asked.
    for (std::size_t questions = 2000000 / (100 + document.nodes().size() * 20); questions > 0;) {
        const Node* parent = culprit;
        for (const Clause& clause : parent->clauses) {
            const std::string_view name = clause.keyword->name;
            if (name == "not" || name == "if" || name == "anyOf" || name == "oneOf") continue;
            for (const Json* inner : clause.subschemas) {
                const Node& node = document.node(*inner);
                if (culprit != parent || node.clauses.empty() || questions == 0 || !seen.insert(&node).second) continue;
                --questions;
                if (!satisfiable(document, node)) culprit = &node;
            }
        }
        if (culprit == parent) break;
    }
    return fmt::format("nothing can satisfy the schema: no value fits all that #{} demands",
                       written_pointer(document, *culprit));
}

std::string find_dangling_reference(const Document& document) {
    for (const Node& node : document.nodes()) {
        const Clause* clause = node.find("$ref");
        if (clause == nullptr || !clause->subschemas.empty()) continue;
        const auto& uri = clause->value->get_ref<const std::string&>();
        if (uri.find("//json-schema.org/") != std::string::npos) continue;
        return fmt::format("the \"$ref\" at #{} names {}, {}", written_pointer(document, node), dump_compact(uri),
                           uri.starts_with('#') ? "which is not in the schema"
                                                : "but other documents are never fetched: copy it into \"$defs\"");
    }
    return {};
}

}  // namespace surefoot::schema
