// A model on the disk as a Pool sees it: what it would take, and how it is loaded.
#pragma once

#include "service/open.h"
#include "service/pool.h"

namespace surefoot {

// Its name is the options' alias. Their `locate` must not download: see find_model().
ModelSource model_source(const ServiceOptions& options);

}  // namespace surefoot
