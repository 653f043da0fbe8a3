#include "base/reaper.h"

#include <poll.h>
#include <unistd.h>

#include <csignal>

#include "base/os/os.h"
#include "base/random.h"
#include "base/stopwatch.h"

namespace surefoot {
namespace {

// Each child has a reaper: a shell that does the killing, because after SIGKILL we cannot. It reads the child's id,
// and then waits for the id again, or for the end of its input, which means that we have died.
//
// Descendants that left the child's process group are found by the mark $1, which they inherit.
constexpr const char* reaper_script = R"(
read -r child
signal_group() { [ -z "$child" ] || kill "-$1" "-$child"; }
if read -r line; then child=$line; else signal_group TERM; sleep 0.2; fi
signal_group KILL
for round in 1 2 3 4 5 6 7 8; do
    killed=
    for id in $(marked "$1"); do kill -KILL "$id" && killed=1; done
    [ -n "$killed" ] || break
done
)";

}  // namespace

Reaper::Reaper()
    : owner_(getpid()),
      mark_(random_bits() >> 3U | 1ULL << 61U),
      id_(spawn({.command = {"/bin/sh", "-c", std::string(os::marked_processes_script()) + reaper_script, "reaper",
                             std::to_string(mark_)},
                 .environment = {{"PATH", system_path}},
                 .folder = "/"},
                {lifeline_.reader.get(), -1, -1}, 0)) {}

Reaper::~Reaper() {
    if (!is_ours()) return;
    tell(child_ + "\n\n");
    const Stopwatch clock;
    while (!exit_of(id_) && clock.ms() < 5000) poll(nullptr, 0, 1);
    // Listing processes can hang on a process that is stuck in the kernel.
    if (!exit_of(id_)) kill(-id_, SIGKILL);
    reap(id_);
}

bool Reaper::is_ours() const { return getpid() == owner_; }

void Reaper::watch(pid_t child) {
    child_ = std::to_string(child);
    tell(child_ + "\n");
}

void Reaper::tell(std::string_view lines) const {
    [[maybe_unused]] const ssize_t written = ::write(lifeline_.writer.get(), lines.data(), lines.size());
}

}  // namespace surefoot
