// What stands behind a surefoot_engine, for the handles that are made from one.
#pragma once

#include <memory>

#include "capi/fingerprint.h"
#include "model/context.h"
#include "model/model.h"
#include "service/open.h"
#include "surefoot/surefoot.h"

namespace surefoot::capi {

struct Loaded {
    std::shared_ptr<Service> service;
    std::shared_ptr<const Model> model;
    std::unique_ptr<const Fingerprint> fingerprint;
    int threads = 0;
    std::size_t parallel = 1;
    CacheType cache_type = CacheType::F16;
    ServiceOptions for_teammates;  // what also holds for the models that its agents' files name
};

// Both keep the model loaded, and refuse null. The engine's own thread must not hold the last copy, so keep it in a
// Handle and out of Hooks.
std::shared_ptr<const Loaded> loaded_by(const surefoot_engine* engine);
std::shared_ptr<Service> service_of(const surefoot_engine* engine);

}  // namespace surefoot::capi
