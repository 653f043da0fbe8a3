// Every tool that an agent or its delegates may be offered, each under a name of its own.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "agent/profile.h"
#include "agent/tool.h"
#include "constraint/schema.h"
#include "mcp/client.h"

namespace surefoot::agent {

struct Offer {
    Tool tool;
    std::string name;       // as the model sees it: the tool's own, unless that is ambiguous
    std::string full_name;  // SERVER__TOOL for a server's tool
    Schema schema;
    bool preapproved = false;  // the host's own functions and delegation need no permission
    std::string delegate;      // the agent that it stands for, if any
    std::string instructions;  // of its server

    // A pattern is a glob. One that grants must not reach an ambiguous name; one that restricts does.
    bool is_named_by(const std::string& pattern) const;
    bool is_covered_by(const std::string& pattern) const;
};

using Offers = std::vector<const Offer*>;

class Toolbox {
public:
    // These two throw for a name that is taken, and for parameters that cannot be enforced.
    void add(Tool tool, bool preapproved);
    void add_delegate(const Profile& delegate);

    // Starts the servers side by side and adds their tools; those that it has reached before are left alone. A server
    // or a tool that cannot be used is left out with a warning, but it throws if that leaves no server.
    void connect(const std::vector<mcp::ServerConfig>& servers, const Cancelled& cancelled);

    // Valid until the next change.
    Offers all() const;

private:
    void name_offers();

    std::vector<Offer> offers_;
    std::vector<std::shared_ptr<mcp::Client>> clients_;
};

}  // namespace surefoot::agent
