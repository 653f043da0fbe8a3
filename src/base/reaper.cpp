#include "base/reaper.h"

#include <poll.h>
#include <unistd.h>

#include <csignal>

#include "base/random.h"
#include "base/stopwatch.h"

namespace surefoot {
namespace {

// Each child has a reaper: a shell that does the killing, because after SIGKILL we cannot. It reads the child's id,
// and then waits for the id again, or for the end of its input, which means that we have died.
//
// Descendants that left the child's process group are found through /proc, by the number $1 that they inherit. It
// stands in their limit on file locks, which Linux does not enforce and which survives setsid and a new environment.
// Some sandboxes have no such limit, so it stands in the environment too.
constexpr const char* reaper_script = R"(
read -r child
signal_group() { [ -z "$child" ] || kill "-$1" "-$child"; }
if read -r line; then child=$line; else signal_group TERM; sleep 0.2; fi
signal_group KILL
for round in 1 2 3 4 5 6 7 8; do
    killed=
    for file in $(grep -lE "^Max file locks +$1 |SUREFOOT_CHILD_$1=" /proc/[0-9]*/limits /proc/[0-9]*/environ); do
        folder=${file%/*}
        read -r status < "$folder/stat"
        kill -KILL "${folder#/proc/}" && case ${status##*) } in Z*) ;; *) killed=1 ;; esac
    done
    [ -n "$killed" ] || break
done
)";

}  // namespace

Reaper::Reaper()
    : owner_(getpid()),
      mark_(random_bits() >> 3U | 1ULL << 61U),
      id_(spawn({.command = {"/bin/sh", "-c", reaper_script, "reaper", std::to_string(mark_)},
                 .environment = {{"PATH", system_path}},
                 .folder = "/"},
                {lifeline_.reader.get(), -1, -1}, 0)) {}

Reaper::~Reaper() {
    if (!is_ours()) return;
    tell(child_ + "\n\n");
    const Stopwatch clock;
    while (!exit_of(id_) && clock.ms() < 5000) poll(nullptr, 0, 1);
    // Reading /proc can hang on a process that is stuck in the kernel.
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
