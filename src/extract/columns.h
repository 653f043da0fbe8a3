// The columns that a schema's records take in a table.
#pragma once

#include <string>
#include <vector>

#include "base/json.h"
#include "constraint/schema/document.h"

namespace surefoot::extract {

// An object with a fixed set of keys is spread over columns, as "address.city". Any other value takes one.
class Columns {
public:
    // With `extra_keys`, an object is open unless its schema closes it.
    Columns(const Json& schema, bool extra_keys);

    const std::vector<std::string>& names() const { return names_; }

    // One value for each name, and null where the record has none. Throws Unsupported rather than leave anything out.
    std::vector<Json> values_of(Json record) const;

private:
    using Path = std::vector<std::string>;

    void add(const std::vector<const Json*>& schemas, const schema::Document& document, const Path& path);

    bool extra_keys_;
    std::vector<Path> paths_;  // an empty one comes last, and takes what the others leave
    std::vector<std::string> names_;
};

}  // namespace surefoot::extract
