// Shows an answer as it arrives, and its figures afterwards.
#pragma once

#include <string>

#include "chat/service.h"
#include "cli/flags.h"

namespace surefoot::cli {

struct Shown {
    std::string text;
    Finish finish = Finish::Stop;
};

// The answer goes to standard output. Reasoning, the trace and the figures go to standard error.
Shown show_answer(Exchange& exchange, const Engine& engine, const RequestFlags& flags);

// The lines of --stats.
std::string describe(const Timings& timings, const Engine& engine);

}  // namespace surefoot::cli
