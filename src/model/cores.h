// How many threads this process can keep busy, and whether it can start them.
#pragma once

namespace surefoot {

// The physical cores that the process may run on, within its CPU quota. At least one. More threads than this are much
// slower, since they all wait for each other several times in each layer.
int usable_cores();

// Throws Error unless `count` more threads can run at once. OpenMP would end the process instead.
void require_threads(int count);

}  // namespace surefoot
