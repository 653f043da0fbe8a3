// A pattern of calls: a glob over tools' names and, in parentheses after it, one over an argument. docs/permissions.md
// has the rules.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json_fwd.h"

namespace surefoot::agent {

struct Offer;

// A star also stands for slashes.
bool matches(const std::string& glob, const std::string& text);

class Pattern {
public:
    // Throws InvalidInput at `path`.
    Pattern(const std::string& text, const std::string& path);

    // The narrowest one that is worth storing for this call: the very command, or else the tool.
    static std::string for_call(const Offer& offer, const Json& arguments);

    const std::string& text() const { return text_; }
    bool names_argument() const { return glob_.has_value(); }

    // Whether it could allow, or deny, any call of this tool.
    bool may_allow(const Offer& offer) const;
    bool may_deny(const Offer& offer) const;

    // In doubt, a pattern denies and does not allow. Each of a chain of commands needs one that allows it.
    bool denies(const Offer& offer, const Json& arguments) const;
    static bool allow(const std::vector<Pattern>& patterns, const Offer& offer, const Json& arguments);

private:
    struct Target {
        std::string key;
        std::string glob;
    };
    std::optional<Target> target_in(const Offer& offer) const;

    std::string text_;
    std::string tool_;
    std::optional<std::string> glob_;
};

// The pieces between the commas that stand outside parentheses.
std::vector<std::string_view> split_patterns(std::string_view list);

}  // namespace surefoot::agent
