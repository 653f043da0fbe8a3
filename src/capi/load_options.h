// Reads surefoot_engine_options, for an engine or an embedder.
#pragma once

#include <cstdint>

#include "hub/hub.h"
#include "service/open.h"
#include "surefoot/surefoot.h"

namespace surefoot::capi {

// Throws Unsupported for a flag of a later release.
void require_flags(std::uint32_t flags, std::uint32_t known);

// The callback may be null. Where it returns non-zero, the observer throws SUREFOOT_CANCELLED.
PullObserver observer_for(surefoot_progress_callback callback, void* user);

ServiceOptions options_of(const char* model, const surefoot_engine_options& given);

}  // namespace surefoot::capi
