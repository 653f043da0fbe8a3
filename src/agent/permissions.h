// Which calls may run. An agent and its delegates share one set, so a delegate never has more.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agent/grants.h"
#include "agent/pattern.h"
#include "agent/toolbox.h"

namespace surefoot::agent {

struct Decision {
    bool allowed = false;
    std::string by;  // as the store keeps it; docs/conversations.md lists the words
};

// `sandboxed` says that the call would run in a sandbox. What was granted there holds only there.
class Permissions {
public:
    Permissions() = default;
    // Throws for a malformed pattern.
    Permissions(const std::vector<std::string>& allow, const std::vector<std::string>& deny);

    const std::vector<Pattern>& allowed() const { return allow_; }
    const std::vector<Pattern>& denied() const { return deny_; }

    // Nothing if somebody has to be asked.
    std::optional<Decision> judge(const Offer& offer, const Json& arguments, bool sandboxed) const;
    // The best that a call of this tool can get.
    std::optional<Decision> prospect(const Offer& offer, bool sandboxed) const;

    // Until this object ends.
    void grant(const Offer& offer, bool sandboxed);

    // Reads what is stored for the workspace afresh, so that a revoked grant is gone.
    void load_stored(const std::filesystem::path& workspace);
    bool can_store() const { return !workspace_.empty(); }
    void store(const std::string& pattern, bool sandboxed);

private:
    std::optional<Decision> decide(const Offer& offer, const Json* arguments, bool sandboxed) const;

    std::vector<Pattern> allow_;
    std::vector<Pattern> deny_;
    std::vector<Grant> granted_;
    std::string workspace_;
    std::vector<Grant> stored_;
};

}  // namespace surefoot::agent
