// The server's counters in Prometheus's text format.
#pragma once

#include <cstddef>
#include <map>
#include <string>

#include "service/pool.h"

namespace surefoot::server {

// surefoot_NAME is of all models together, and surefoot_model_NAME of each.
std::string metrics_text(const Pool& pool, const std::map<int, std::size_t>& responses_by_status);

}  // namespace surefoot::server
