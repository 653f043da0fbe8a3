#include "agent/permissions.h"

#include <algorithm>

namespace surefoot::agent {
namespace {

std::string identity_of(const Offer& offer) { return offer.tool.server + '\0' + offer.tool.name; }

}  // namespace

Permissions::Permissions(const std::vector<std::string>& allow, const std::vector<std::string>& deny) {
    for (const std::string& text : allow) allow_.emplace_back(text, "allow");
    for (const std::string& text : deny) deny_.emplace_back(text, "deny");
}

std::optional<Decision> Permissions::judge(const Offer& offer, const Json& arguments, bool sandboxed) const {
    return decide(offer, &arguments, sandboxed);
}

std::optional<Decision> Permissions::prospect(const Offer& offer, bool sandboxed) const {
    return decide(offer, nullptr, sandboxed);
}

std::optional<Decision> Permissions::decide(const Offer& offer, const Json* arguments, bool sandboxed) const {
    const auto denies = [&](const Pattern& pattern) {
        return arguments != nullptr ? pattern.denies(offer, *arguments)
                                    : pattern.may_deny(offer) && !pattern.names_argument();
    };
    const auto allow = [&](const std::vector<Pattern>& patterns) {
        if (arguments != nullptr) return Pattern::allow(patterns, offer, *arguments);
        return std::ranges::any_of(patterns, [&](const Pattern& pattern) { return pattern.may_allow(offer); });
    };
    const auto holds_here = [&](const Grant& grant) { return sandboxed || !grant.only_in_sandbox; };

    if (std::ranges::any_of(deny_, denies)) return Decision{false, "deny"};
    if (allow(allow_)) return Decision{true, "allow"};
    if (offer.preapproved) return Decision{true, "host"};
    for (const Grant& grant : granted_) {
        if (holds_here(grant) && grant.pattern == identity_of(offer)) return Decision{true, "always"};
    }
    std::vector<Pattern> all = allow_;
    for (const Grant& grant : stored_) {
        if (holds_here(grant)) all.emplace_back(grant.pattern, "allow");
    }
    return allow(all) ? std::optional(Decision{true, "stored"}) : std::nullopt;
}

void Permissions::grant(const Offer& offer, bool sandboxed) { granted_.push_back({{}, identity_of(offer), sandboxed}); }

void Permissions::load_stored(const std::filesystem::path& workspace) {
    workspace_ = workspace_key(workspace);
    stored_ = stored_grants();
    std::erase_if(stored_, [&](const Grant& grant) { return grant.workspace != workspace_; });
}

void Permissions::store(const std::string& pattern, bool sandboxed) {
    store_grant(stored_.emplace_back(Grant{workspace_, pattern, sandboxed}));
}

}  // namespace surefoot::agent
