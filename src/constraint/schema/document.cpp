#include "constraint/schema/document.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/error.h"
#include "constraint/limits.h"
#include "constraint/schema/dialect.h"
#include "constraint/schema/formats.h"
#include "constraint/schema/references.h"
#include "constraint/schema/size.h"

namespace surefoot::schema {
namespace {

Json copy_within_limits(const Json& schema) {
    require_within_limits(schema);
    return schema;
}

}  // namespace

const Clause* Node::find(std::string_view keyword) const {
    const auto it = std::ranges::find(clauses, keyword, [](const Clause& clause) { return clause.keyword->name; });
    return it == clauses.end() ? nullptr : &*it;
}

Document::Document(const Json& schema) : root_(copy_within_limits(schema)), draft_(standardize(root_)) {
    References references(root_, draft_);
    for (std::vector<const Json*> stack{&root_}; !stack.empty();) {
        const Json& current = *stack.back();
        stack.pop_back();
        if (!index_.emplace(&current, nodes_.size()).second) continue;
        if (nodes_.size() == limits::subschemas) {
            throw Error(ErrorCode::TooLarge,
                        fmt::format("the schema has more than {} subschemas: split it", limits::subschemas));
        }
        Node& node = nodes_.emplace_back(Node{&current, references.pointer_of(current)});
        if (!current.is_object()) continue;
        const std::size_t before = stack.size();
        for (const auto& [name, value] : current.get_ref<const Json::object_t&>()) {
            const Keyword* keyword = find_keyword(name);
            if (keyword == nullptr || !keyword->constrains() || !why_ignored(current, *keyword, value).empty())
                continue;
            Clause& clause = node.clauses.emplace_back(Clause{keyword, &value});
            for (const Subschema& inner : subschemas(*keyword, value)) clause.subschemas.push_back(inner.schema);
            const Json* target = name.starts_with('$') ? references.resolve(current, name) : nullptr;
            if (target != nullptr) clause.subschemas.push_back(target);
            stack.insert(stack.end(), clause.subschemas.begin(), clause.subschemas.end());
        }
        std::reverse(stack.begin() + static_cast<std::ptrdiff_t>(before), stack.end());
    }
    std::unordered_map<const Node*, Extent> known;
    for (const Node& node : nodes_) reference_depth_ = std::max(reference_depth_, measure(node, 0, known).depth);
}

const Node& Document::node(const Json& schema) const {
    static const Node foreign{};
    const auto it = index_.find(&schema);
    return it == index_.end() ? foreign : nodes_[it->second];
}

std::vector<const Json*> Document::closure(std::vector<const Json*> schemas, bool alternatives) const {
    for (std::size_t i = 0; i < schemas.size() && schemas.size() < most_branches; ++i) {
        for (const Clause& clause : node(*schemas[i]).clauses) {
            const std::string_view name = clause.keyword->name;
            if (!name.starts_with('$') && name != "allOf" && !(alternatives && name.ends_with("Of"))) continue;
            for (const Json* inner : clause.subschemas) {
                if (schemas.size() < most_branches && std::ranges::count(schemas, inner) == 0) schemas.push_back(inner);
            }
        }
    }
    return schemas;
}

const Json* Document::annotation(std::vector<const Json*> schemas, std::string_view name) const {
    for (const Json* schema : closure(std::move(schemas), false)) {
        if (const auto found = schema->find(name); found != schema->end()) return &*found;
    }
    return nullptr;
}

std::string Document::why_ignored(const Json& schema, const Keyword& keyword, const Json& value) const {
    if (!keyword.fits(value)) return "its value has the wrong type";
    if (draft_ < keyword.first || draft_ > keyword.last) return fmt::format("{} does not have it", name_of(draft_));
    if (draft_ <= Draft::V7 && keyword.name != "$ref" && schema.contains("$ref")) {
        return fmt::format("{} ignores what stands beside \"$ref\"; join the two with \"allOf\"", name_of(draft_));
    }
    if (!keyword.needs.empty() && !schema.contains(keyword.needs)) return fmt::format("it needs \"{}\"", keyword.needs);
    if (keyword.name == "additionalItems" && !(schema.contains("items") && schema["items"].is_array())) {
        return "it needs a list in \"items\"";
    }
    if (keyword.name == "format" && find_format(value.get_ref<const std::string&>()) == nullptr) {
        return fmt::format("{} is not a known format", dump_compact(value));
    }
    return {};
}

Document::Extent Document::measure(const Node& node, std::size_t depth,
                                   std::unordered_map<const Node*, Extent>& known) {
    const auto [it, fresh] = known.try_emplace(&node);
    if (!fresh) {
        circular_ = circular_ || it->second.size == 0;
        return it->second;
    }
    Extent extent{1, 1};
    for (const Clause& clause : node.clauses) {
        if (clause.keyword->role != Role::InPlace || depth > limits::reference_depth) continue;
        for (const Json* inner : clause.subschemas) {
            const Extent part = measure(this->node(*inner), depth + 1, known);
            extent = {extent.size + part.size, std::max(extent.depth, part.depth + 1)};
        }
    }
    if (extent.depth > limits::reference_depth || extent.size > limits::reference_expansion) {
        throw Error(ErrorCode::TooLarge,
                    fmt::format("at #{} the schema's references apply more than {} subschemas to one value, or more "
                                "than {} one inside the other",
                                node.pointer, limits::reference_expansion, limits::reference_depth));
    }
    return known[&node] = extent;
}

}  // namespace surefoot::schema
