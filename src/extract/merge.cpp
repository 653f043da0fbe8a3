#include "extract/merge.h"

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <utility>

#include <fmt/core.h>

#include "base/json.h"
#include "base/text.h"

namespace surefoot::extract {
namespace {

using Pointer = Json::json_pointer;

constexpr std::size_t merge_attempts = 256;
// A value that stands nowhere in its part is the likelier to be a guess.
constexpr double weight_without_span = 0.5;

struct Reading {
    Json value;
    std::map<std::string, FieldDetail> details;  // by pointer
    Span range;
};

// A value as one part gave it.
struct Claim {
    const Json* value;
    const Reading* reading;
    Pointer pointer;

    Claim at(const std::string& key) const { return {&value->at(key), reading, pointer / key}; }
    Claim at(std::size_t index) const { return {&value->at(index), reading, pointer / index}; }

    FieldDetail detail() const {
        const auto found = reading->details.find(pointer.to_string());
        return found != reading->details.end() ? found->second : FieldDetail{};
    }
};

using Claims = std::vector<Claim>;

// An item of a list, with its leaves that are not null by their pointers inside it.
struct Item {
    struct Leaf {
        const Json* value;
        std::optional<Span> span;
    };

    explicit Item(Claim given) : claim(std::move(given)) { collect(claim, Pointer()); }

    void collect(const Claim& inner, const Pointer& place) {
        if (inner.value->is_object()) {
            for (const auto& field : inner.value->items()) collect(inner.at(field.key()), place / field.key());
        } else if (inner.value->is_array()) {
            for (std::size_t i = 0; i < inner.value->size(); ++i) collect(inner.at(i), place / i);
        } else if (!inner.value->is_null()) {
            const Leaf& leaf = leaves[place.to_string()] = {inner.value, inner.detail().span};
            if (!leaf.span) return;
            const Span before = extent.value_or(*leaf.span);
            extent = Span{std::min(before.begin, leaf.span->begin), std::max(before.end, leaf.span->end)};
        }
    }

    Claim claim;
    std::map<std::string, Leaf> leaves;
    std::optional<Span> extent;  // from its first span to its last
};

// Zero unless `later`, from a later part, is `earlier` read again. The more of them agrees, the higher.
std::size_t likeness(const Item& earlier, const Item& later) {
    if (later.extent && later.extent->begin >= earlier.claim.reading->range.end) return 0;
    if (earlier.extent && earlier.extent->end <= later.claim.reading->range.begin) return 0;
    std::size_t agreeing = 0;
    bool differs = false;
    bool anchored = false;
    for (const auto& [place, leaf] : later.leaves) {
        const auto other = earlier.leaves.find(place);
        if (other == earlier.leaves.end()) continue;
        const std::optional<Span>& span = other->second.span;
        const bool placed = span && leaf.span;
        const bool overlaps = placed && span->begin < leaf.span->end && leaf.span->begin < span->end;
        const bool equal = *leaf.value == *other->second.value;
        if (placed && !overlaps && !equal) return 0;
        // A number such as 1 is all over a table, so only a string ties two items to one place.
        anchored = anchored || (overlaps && (leaf.value->is_string() || place.empty()));
        differs = differs || !equal;
        agreeing += (equal ? 1 : 0) + (overlaps ? 1 : 0);
    }
    if (differs && !anchored) return 0;
    return agreeing + (*earlier.claim.value == *later.claim.value ? 1 : 0);
}

// A part that does not speak of a field gives null, or where it must give something, "", false or 0.
std::pair<int, double> rank_of(const Claim& claim) {
    const Json& value = *claim.value;
    const FieldDetail detail = claim.detail();
    // A null is as sure as the least sure of them.
    if (value.is_null()) return {0, -detail.confidence};
    const bool is_filler = value.is_string() ? trim(value.get_ref<const std::string&>()).empty()
                                             : !detail.span && (value == false || value == 0);
    return {is_filler ? 1 : 2, detail.confidence * (detail.span ? 1 : weight_without_span)};
}

// Whether `claim` is the piece of `other` that a part's edge left.
bool is_piece_of(const Claim& claim, const Claim& other) {
    const std::optional<Span> piece = claim.detail().span;
    const std::optional<Span> whole = other.detail().span;
    if (!piece || !whole || piece->begin < whole->begin || piece->end > whole->end) return false;
    return whole->begin < claim.reading->range.begin || whole->end > claim.reading->range.end;
}

const Claim& best_scalar(const Claims& claims) {
    const Claim* best = &*std::ranges::max_element(claims, {}, rank_of);
    for (const Claim& other : claims) best = is_piece_of(*best, other) ? &other : best;
    return *best;
}

bool holds_items(const Json& value) {
    if (value.is_array()) return !value.empty();
    return value.is_object() && std::ranges::any_of(value, holds_items);
}

double weight_of(const Claim& claim) {
    if (!claim.value->is_object()) return rank_of(claim).first == 2 ? rank_of(claim).second : 0;
    double weight = 0;
    for (const auto& field : claim.value->items()) weight += weight_of(claim.at(field.key()));
    return weight;
}

class Merger {
public:
    // At a `strict` pointer, a list has no two equal items, and an object comes from a single part.
    explicit Merger(const std::set<std::string>& strict) : strict_(strict) {}

    Record record_of(const Claims& claims) && { return {dump_spaced(merged(claims, Pointer())), std::move(fields_)}; }

private:
    Json merged(Claims claims, const Pointer& pointer) {
        const auto keep_only = [&](auto kind) {
            const auto is_other = [&](const Claim& claim) { return !kind(*claim.value); };
            if (std::ranges::all_of(claims, is_other)) return false;
            std::erase_if(claims, is_other);
            return true;
        };
        if (keep_only([](const Json& value) { return value.is_array() && !value.empty(); })) {
            return joined(claims, pointer);
        }
        if (keep_only([](const Json& value) { return value.is_object() && !value.empty(); })) {
            return united(claims, pointer);
        }
        const Claim& best = best_scalar(claims);
        if (best.reading->details.contains(best.pointer.to_string())) {
            fields_.push_back(best.detail());
            fields_.back().pointer = pointer.to_string();
        }
        return *best.value;
    }

    Json united(Claims claims, const Pointer& pointer) {
        const bool has_lists = std::ranges::any_of(claims, [](const Claim& each) { return holds_items(*each.value); });
        if (strict_.contains(pointer.to_string()) && !has_lists)
            claims = Claims{std::ranges::max(claims, {}, weight_of)};
        nlohmann::ordered_map<std::string, Claims> by_key;
        for (const Claim& claim : claims) {
            for (const auto& field : claim.value->items()) by_key[field.key()].push_back(claim.at(field.key()));
        }
        Json object = Json::object();
        for (const auto& [key, values] : by_key) object[key] = merged(values, pointer / key);
        return object;
    }

    Json joined(const Claims& lists, const Pointer& pointer) {
        std::vector<std::vector<Item>> groups;  // the readings of each item, by part
        for (const Claim& list : lists) {
            for (std::size_t i = 0; i < list.value->size(); ++i) {
                Item item(list.at(i));
                const auto score = [&](const std::vector<Item>& group) {
                    return group.back().claim.reading == list.reading ? 0 : likeness(group.back(), item);
                };
                auto group = std::ranges::max_element(groups, {}, score);
                if (group == groups.end() || score(*group) == 0) group = groups.emplace(groups.end());
                group->push_back(std::move(item));
            }
        }
        const bool unique = strict_.contains(pointer.to_string());
        Json items = Json::array();
        for (const std::vector<Item>& group : groups) {
            Claims claims;
            for (const Item& item : group) claims.push_back(item.claim);
            const std::size_t fields_before = fields_.size();
            Json item = merged(claims, pointer / items.size());
            if (unique && std::find(items.begin(), items.end(), item) != items.end()) {
                fields_.resize(fields_before);
            } else {
                items.push_back(std::move(item));
            }
        }
        return items;
    }

    const std::set<std::string>& strict_;
    std::vector<FieldDetail> fields_;
};

}  // namespace

Record merge(const std::vector<PartRecord>& parts, const Schema& schema) {
    if (parts.size() == 1) return parts.front().record;
    std::vector<Reading> readings(parts.size());
    Claims claims;
    for (std::size_t i = 0; i < parts.size(); ++i) {
        readings[i].value = parse_json(parts[i].record.json, "a part's record");
        readings[i].range = parts[i].range;
        for (const FieldDetail& field : parts[i].record.fields) readings[i].details[field.pointer] = field;
        claims.push_back({&readings[i].value, &readings[i], Pointer()});
    }

    // Where the validator objects, the merge becomes strict: at that value, and then at those around it.
    std::set<std::string> strict;
    for (std::size_t attempt = 1;; ++attempt) {
        Record record = Merger(strict).record_of(claims);
        record.parts = parts.size();
        const std::optional<Violation> violation = schema.check(record.json);
        if (!violation) return record;
        std::string pointer = violation->pointer;
        while (strict.contains(pointer) && !pointer.empty()) pointer.resize(pointer.rfind('/'));
        if (strict.insert(pointer).second && attempt < merge_attempts) continue;
        throw Error(ErrorCode::InvalidAnswer,
                    fmt::format("the document was read in {} parts, and together their records break the schema: {}; "
                                "a larger context would take it whole",
                                parts.size(), violation->message));
    }
}

}  // namespace surefoot::extract
