// Which tools may run. An agent and its delegates share one set, so a delegate never has more.
#pragma once

#include <algorithm>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "agent/toolbox.h"

namespace surefoot::agent {

struct Decision {
    bool allowed = false;
    std::string by;  // as the store keeps it: "deny", "allow", "host", "always", "once", "no" or "nobody"
};

class Permissions {
public:
    Permissions() = default;
    Permissions(std::vector<std::string> allow, std::vector<std::string> deny)
        : allow_(std::move(allow)), deny_(std::move(deny)) {}

    // Nothing if somebody has to be asked.
    std::optional<Decision> judge(const Offer& offer) const {
        if (std::ranges::any_of(deny_, [&](const std::string& pattern) { return offer.is_covered_by(pattern); }))
            return Decision{false, "deny"};
        if (std::ranges::any_of(allow_, [&](const std::string& pattern) { return offer.is_named_by(pattern); }))
            return Decision{true, "allow"};
        if (offer.preapproved) return Decision{true, "host"};
        if (granted_.contains({offer.tool.server, offer.tool.name})) return Decision{true, "always"};
        return std::nullopt;
    }

    // Until this object ends. It is never stored.
    void grant(const Offer& offer) { granted_.emplace(offer.tool.server, offer.tool.name); }

private:
    std::vector<std::string> allow_;
    std::vector<std::string> deny_;
    std::set<std::pair<std::string, std::string>> granted_;
};

}  // namespace surefoot::agent
