#include "engine/field_details.h"

#include <algorithm>
#include <cmath>
#include <string>

#include <fmt/core.h>

#include "base/json.h"
#include "base/text.h"
#include "constraint/outline.h"
#include "engine/confidence.h"

namespace surefoot {
namespace {

struct DetailWriter {
    std::string_view answer;
    std::span<const Generated> tokens;
    std::span<const std::size_t> ends;
    const JsonRules& rules;
    std::vector<FieldDetail> details{};
    // One for each detail. A value that the schema left no choice about has no evidence, and needs none.
    struct Leaf {
        Json value;
        std::optional<ValueEvidence> evidence;
    };
    std::vector<Leaf> leaves{};

    // The probability of the tokens that overlap these bytes, or nothing if all were forced.
    std::optional<double> probability(std::size_t begin, std::size_t end) const {
        std::optional<double> logprob;
        for (auto i = static_cast<std::size_t>(std::ranges::upper_bound(ends, begin) - ends.begin());
             i < ends.size() && (i == 0 || ends[i - 1] < end); ++i) {
            const Odds& odds = tokens[i].odds;
            if (odds.was_choice) logprob = logprob.value_or(0) + odds.chosen - odds.allowed;
        }
        return logprob ? std::optional(std::exp(*logprob)) : std::nullopt;
    }

    void mark_shared(const std::vector<std::size_t>& members) {
        for (const std::size_t one : members) {
            const auto overlaps = [&](std::size_t other) {
                const std::optional<Span>& a = details[one].span;
                const std::optional<Span>& b = details[other].span;
                return one != other && leaves[other].value.is_string() && a && b && a->message == b->message &&
                       a->begin < b->end && b->begin < a->end;
            };
            if (leaves[one].evidence) leaves[one].evidence->shared = std::ranges::any_of(members, overlaps);
        }
    }

    void weigh() {
        std::string values;
        for (const Leaf& leaf : leaves) values += leaf.value.is_null() ? "" : lower_case(dump_compact(leaf.value));
        const std::size_t length = rules.source ? rules.source->length() : 0;
        const std::size_t left_out = rules.source ? rules.source->names_outside(values) : 0;
        for (std::size_t i = 0; i < leaves.size(); ++i) {
            std::optional<ValueEvidence>& evidence = leaves[i].evidence;
            if (!evidence) continue;
            evidence->text_length = length;
            evidence->names_left_out = left_out;
            details[i].confidence = confidence_in(leaves[i].value, *evidence);
        }
    }

    // Where the item that gave the details from `first` on ends in the text. Its longest span is the least likely to be
    // a chance match, and spans far from that one are not trusted.
    std::size_t end_of_item(std::size_t first, std::size_t from) const {
        constexpr std::size_t near = 200;
        std::vector<Span> spans;
        for (const FieldDetail& detail : std::span(details).subspan(first)) {
            if (detail.span && detail.span->begin >= from) spans.push_back(*detail.span);
        }
        if (spans.empty()) return from;
        const Span longest = std::ranges::max(spans, {}, [](const Span& span) { return span.end - span.begin; });
        for (const Span& span : spans) from = span.begin < longest.end + near ? std::max(from, span.end) : from;
        return from;
    }

    // A list follows its text, so a value that repeats is looked for `from` the end of the item before.
    void add(const Outline& value, const std::string& pointer, std::string_view key, std::optional<std::size_t> from) {
        const bool is_list = answer[value.begin] == '[';
        if (is_list) from = from.value_or(0);
        std::vector<std::size_t> members;
        for (const Outline& child : value.children) {
            const std::size_t first = details.size();
            add(child, pointer_to(pointer, child.name), child.key_end > 0 ? child.name : key, from);
            if (is_list) from = end_of_item(first, *from);
            if (!is_list && child.children.empty()) members.push_back(first);
        }
        mark_shared(members);
        if (!value.children.empty()) return;

        const Json parsed = Json::parse(answer.substr(value.begin, value.end - value.begin), nullptr, false);
        // The choice of a value starts with the space before it, and that of a number ends with the byte after it.
        const std::size_t begin = value.begin - (answer.substr(0, value.begin).ends_with(' ') ? 1 : 0);
        const std::optional<double> chance = probability(begin, value.end + (parsed.is_number() ? 1 : 0));
        const auto span = rules.source ? rules.source->locate(parsed, key, !rules.quoted, from) : std::nullopt;
        details.push_back({pointer, 1, span});
        leaves.push_back({parsed});
        if (chance) leaves.back().evidence = {.probability = *chance, .in_text = span.has_value()};
    }
};

}  // namespace

std::vector<FieldDetail> field_details(std::string_view answer, std::span<const Generated> tokens,
                                       std::span<const std::size_t> ends, const JsonRules& rules) {
    DetailWriter writer{answer, tokens, ends, rules};
    if (const std::optional<Outline> root = outline_of(answer)) writer.add(*root, "", "", std::nullopt);
    writer.weigh();
    return std::move(writer.details);
}

Json json_of(const std::vector<FieldDetail>& details) {
    Json::object_t fields;
    for (const auto& [pointer, confidence, span] : details) {
        // Four digits, however small it is.
        Json field{{"confidence", Json::parse(fmt::format("{:.3e}", confidence))}};
        if (span) field["span"] = {span->begin, span->end};
        if (span && span->message) field["message"] = *span->message;
        fields.emplace_back(pointer, std::move(field));
    }
    return fields;
}

}  // namespace surefoot
