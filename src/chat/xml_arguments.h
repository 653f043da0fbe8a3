// Arguments as Qwen's coder models write them: a <parameter=KEY> block for each, with strings bare and the rest as
// JSON.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json_fwd.h"
#include "chat/arguments.h"
#include "constraint/schema.h"

namespace surefoot {

class XmlArguments {
public:
    explicit XmlArguments(const Json& schema);

    static std::string write(const Json& arguments);

    // A Lark expression for all the blocks, and the rules that every such expression needs.
    const std::string& lark() const { return lark_; }
    static std::string shared_rules();
    // Whether the grammar enforces the whole schema.
    bool exact() const { return exact_; }

    Arguments read(std::string_view reply, std::size_t begin) const;

private:
    struct Parameter {
        std::string key;
        bool only_string = false;
        std::optional<Schema> schema;
    };

    std::string add_parameter(const std::string& key, const Json& schema, const Json& root);
    std::string to_json(const Parameter* parameter, std::string_view raw) const;

    std::vector<Parameter> parameters_;
    std::string lark_;
    bool exact_ = true;
};

}  // namespace surefoot
