// What stands behind a surefoot_engine, for the handles that are made from one.
#pragma once

#include <memory>

#include "chat/service.h"
#include "surefoot/surefoot.h"

namespace surefoot::capi {

// It keeps the model loaded. Refuses null. The engine's own thread must not hold the last copy, so keep it in a Handle
// and out of Hooks.
std::shared_ptr<Service> service_of(const surefoot_engine* engine);

}  // namespace surefoot::capi
