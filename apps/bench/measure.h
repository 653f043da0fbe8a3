// Times each case on each server, from outside.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "bench/endpoint.h"
#include "bench/workload.h"

namespace surefoot::bench {

struct Sample {
    double prompt_seconds = 0;  // the request with a limit of one token
    Reply reply;                // the whole request, sent next, which finds the prompt cached
};

struct Results {
    Workload workload;
    std::vector<std::vector<Sample>> samples;  // by server, then by case
};

// Sends a short request that is in no workload, so that loading the model is not timed.
void warm_up(const Endpoint& server);

// Each case goes to every server before the next case starts, and the servers take turns at going first, so that a
// machine that speeds up or slows down treats all alike.
Results measure(const Workload& workload, const std::vector<Endpoint>& servers,
                const std::function<void(const std::string&)>& report);

}  // namespace surefoot::bench
