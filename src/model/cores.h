// How many threads this process can keep busy.
#pragma once

namespace surefoot {

// The physical cores that the process may run on, within its container's CPU quota. At least one. More threads than
// this are much slower, since they all wait for each other several times in each layer.
int usable_cores();

}  // namespace surefoot
