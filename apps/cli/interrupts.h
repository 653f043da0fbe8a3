// Turns a signal into a request to stop, which any thread can look at.
#pragma once

namespace surefoot::cli {

// Forgets the last Ctrl-C. Without `restart_calls`, a read that waits ends with EINTR.
void catch_interrupts(bool restart_calls);
// Whether SIGTERM counts as an interrupt too, or ends the program at once as it does by default.
void catch_termination(bool caught);

bool interrupted();
bool terminated();

}  // namespace surefoot::cli
