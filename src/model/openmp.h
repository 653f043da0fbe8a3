// The OpenMP team on which ggml runs the calling thread's passes.
//
// libgomp's barrier spins for longer than a time slice, and only the environment can change that. When two threads of a
// team meet on one core, each of a pass's hundreds of barriers then takes milliseconds. So under GCC on Linux, the
// linker sends ggml's barriers to the kernels' own, which soon gives the core away.
#pragma once

namespace surefoot {

// Throws Error unless the team could grow to this size.
void require_team(int threads);

// The threads for the next pass: `limit`, or if `flexible`, fewer while they would have to share cores. Throws what
// require_team() throws.
int claim_threads(int limit, bool flexible);

}  // namespace surefoot
