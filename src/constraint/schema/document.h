// A schema in standard spelling, within the limits, with its references resolved and the keywords that count picked
// out.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/json.h"
#include "constraint/schema/keywords.h"

namespace surefoot::schema {

// A keyword that has an effect where it stands.
struct Clause {
    const Keyword* keyword;
    const Json* value;
    std::vector<const Json*> subschemas;  // for a reference its target, if that is known
};

struct Node {
    const Json* schema;
    std::string pointer;
    std::vector<Clause> clauses;  // in the order written

    const Clause* find(std::string_view keyword) const;
};

class Document {
public:
    // Throws TooLarge. It takes any JSON: telling a broken schema is the validator's job.
    explicit Document(const Json& schema);
    Document(const Document&) = delete;
    Document& operator=(const Document&) = delete;
    ~Document() = default;

    const Json& root() const { return root_; }
    Draft draft() const { return draft_; }

    // The subschemas that the root can reach, itself first.
    const std::vector<Node>& nodes() const { return nodes_; }
    // A schema from elsewhere has no clauses.
    const Node& node(const Json& schema) const;

    // A subschema of root() and those that it stands for through references, allOf, anyOf and oneOf, nearest first.
    // It is the one walk for readers that need no exact meaning.
    std::vector<const Json*> branches(const Json& schema) const { return closure({&schema}, true); }
    static constexpr std::size_t most_branches = 64;
    // The first value of a note such as "description" in these subschemas, or else in those that they refer to.
    const Json* annotation(std::vector<const Json*> schemas, std::string_view name) const;

    // Why a constraining keyword of this subschema has no effect, or nothing.
    std::string why_ignored(const Json& schema, const Keyword& keyword, const Json& value) const;

    // The longest chain of subschemas that apply to one value.
    std::size_t reference_depth() const { return reference_depth_; }
    // Whether such a chain leads back to itself, which the drafts leave undefined.
    bool circular() const { return circular_; }

private:
    struct Extent {
        std::size_t size = 0;  // zero while it is being measured
        std::size_t depth = 0;
    };
    std::vector<const Json*> closure(std::vector<const Json*> schemas, bool alternatives) const;
    Extent measure(const Node& node, std::size_t depth, std::unordered_map<const Node*, Extent>& known);

    Json root_;
    Draft draft_;
    std::vector<Node> nodes_;
    std::unordered_map<const Json*, std::size_t> index_;
    std::size_t reference_depth_ = 0;
    bool circular_ = false;
};

}  // namespace surefoot::schema
