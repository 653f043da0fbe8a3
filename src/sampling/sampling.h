// Everything that a request says about how logits become a token.
#pragma once

#include "sampling/penalties.h"
#include "sampling/sampler.h"

namespace surefoot {

struct Sampling {
    Penalties penalties;
    LogitBias bias;
    Sampler sampler;
};

}  // namespace surefoot
