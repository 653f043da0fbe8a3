// Makes sure that a child and its descendants end, even when this program is killed outright.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "base/spawn.h"

namespace surefoot {

class Reaper {
public:
    Reaper();
    Reaper(const Reaper&) = delete;
    Reaper& operator=(const Reaper&) = delete;
    // Returns when the killing is done.
    ~Reaper();

    std::uint64_t mark() const { return mark_; }
    // False in a copy of the host that fork has made, which must leave the original's children alone.
    bool is_ours() const;

    void watch(pid_t child);
    // For a child that the host has reaped, whose id may be another process's by now.
    void forget_id() { child_.clear(); }

private:
    void tell(std::string_view lines) const;

    Pipe lifeline_;
    pid_t owner_;
    std::uint64_t mark_;
    pid_t id_;
    std::string child_;
};

}  // namespace surefoot
