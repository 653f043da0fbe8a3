// Finds what a schema's references point at, inside the document. Nothing is ever fetched.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <unordered_map>

#include "base/json_fwd.h"
#include "constraint/schema/keywords.h"

namespace surefoot::schema {

class References {
public:
    // `root` must outlive this.
    References(const Json& root, Draft draft);

    // The subschema that `from`'s $ref, $dynamicRef or $recursiveRef names. Null if it is not in the document, or
    // depends on the path by which `from` was reached.
    const Json* resolve(const Json& from, std::string_view keyword);

    // For the root, the subschemas under it and every schema that resolve() returned.
    const std::string& pointer_of(const Json& schema) const { return places_.at(&schema).pointer; }

private:
    struct Place {
        std::string base;  // the URI against which its references are read
        std::string pointer;
    };

    void index(const Json& schema, Place place);
    const Json* follow(const Json& resource, std::string_view pointer);
    const Json* child(const Json& parent, const std::string& name);

    Draft draft_;
    std::unordered_map<const Json*, Place> places_;
    std::unordered_map<std::string, const Json*> by_uri_;
    std::map<std::string, int> dynamic_anchors_;  // how often each is defined; "" for $recursiveAnchor
    std::unordered_map<const Json*, std::unordered_map<std::string_view, const Json*>> members_;
};

}  // namespace surefoot::schema
