#include "bench/measure.h"

#include <chrono>
#include <thread>

#include <fmt/core.h>

namespace surefoot::bench {
namespace {

// A server's threads go on spinning for a moment after its reply.
constexpr std::chrono::milliseconds settling_time{20};

}  // namespace

void warm_up(const Endpoint& server) {
    server.chat(R"({"messages":[{"role":"user","content":"Name a few colours."}],"temperature":0,"max_tokens":8})");
}

Results measure(const Workload& workload, const std::vector<Endpoint>& servers,
                const std::function<void(const std::string&)>& report) {
    Results results{workload, std::vector<std::vector<Sample>>(servers.size())};
    for (std::size_t i = 0; i < workload.cases.size(); ++i) {
        const Case& item = workload.cases[i];
        report(fmt::format("{} {} of {}: {}", workload.name, i + 1, workload.cases.size(), item.id));
        for (std::size_t turn = 0; turn < servers.size(); ++turn) {
            const std::size_t server = (i + turn) % servers.size();
            std::this_thread::sleep_for(settling_time);
            // Some servers call one token of a tool call an error. They have read the prompt all the same.
            const double prompt_seconds = servers[server].chat(item.prompt_body).seconds;
            results.samples[server].push_back({prompt_seconds, servers[server].chat(item.body)});
        }
    }
    return results;
}

}  // namespace surefoot::bench
