// Shows an answer as it arrives, and its figures afterwards.
#pragma once

#include <string>

#include "cli/flags.h"
#include "service/service.h"

namespace surefoot::cli {

// The answer goes to standard output. Reasoning, the trace and the figures go to standard error.
void show_answer(Exchange& exchange, const Engine& engine, const RequestFlags& flags);

// The lines of --stats.
std::string describe(const Timings& timings, const Engine& engine);

}  // namespace surefoot::cli
