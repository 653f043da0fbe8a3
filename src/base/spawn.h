// The system calls beneath Process: pipes, starting a child, and learning of its end.
#pragma once

#include <sys/types.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "base/descriptor.h"
#include "base/process.h"

namespace surefoot {

inline constexpr const char* system_path = "/usr/local/bin:/usr/bin:/bin";

struct Pipe {
    Pipe();

    std::size_t held() const;
    // Takes only what is there now, so that a writer that never stops cannot hold us.
    std::string take() const;

    Descriptor reader;
    Descriptor writer;
};

// A stream of -1 is /dev/null. The child and its descendants carry `mark` for a Reaper to find; zero is none.
pid_t spawn(const Process::Options& options, const std::array<int, 3>& streams, std::uint64_t mark);

struct Exit {
    bool by_signal = false;
    int number = -1;  // -1 where the host ignores SIGCHLD or has reaped the child itself
};

// Leaves the child unreaped, so that no other process can be given its id while we may still signal it.
std::optional<Exit> exit_of(pid_t id);
void reap(pid_t id);

}  // namespace surefoot
