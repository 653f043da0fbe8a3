// The server's counters in Prometheus's text format.
#pragma once

#include <cstddef>
#include <map>
#include <string>

#include "engine/engine.h"

namespace surefoot::server {

std::string metrics_text(const EngineStats& stats, const std::map<int, std::size_t>& responses_by_status);

}  // namespace surefoot::server
