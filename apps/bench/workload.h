// The requests that a benchmark sends: one {"custom_id", "body", "expected"?} on each line of a file.
#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <vector>

namespace surefoot::bench {

struct Case {
    std::string id;
    std::string group;                    // "qa" for the id "qa_17"; empty unless the workload has a few such groups
    std::string prompt_body;              // the request with a limit of one token
    std::string body;                     // JSON
    std::string expected;                 // JSON; empty if there is none
    std::string user_text;                // of the last user message, where spans point
    std::set<std::string> declared_keys;  // under any "properties" of the schema or the tools
    bool offers_tools = false;
    bool demands_call = false;
    bool demands_json = false;
};

struct Workload {
    std::string name;
    std::vector<Case> cases;
};

// `extra_body` is a JSON object whose members go into every request, replacing those of the same name. Throws
// InvalidInput with the line at fault.
Workload read_workload(const std::string& path, const std::string& extra_body = "{}");
std::vector<Workload> built_in_workloads(const std::string& extra_body = "{}");

// Keeps `limit` cases, evenly spaced, in their order.
void thin_out(Workload& workload, std::size_t limit);

// Throws InvalidInput if a request occurs twice: a drafter would remember the first answer.
void require_distinct(const std::vector<Workload>& workloads);

}  // namespace surefoot::bench
