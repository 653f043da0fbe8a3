// The folder of the disk cache, opened for one piece of work. Only the user can write to it, and every file is reached
// through the descriptor for which that was checked.
#pragma once

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/descriptor.h"

namespace surefoot::disk {

using Stream = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;
using Time = std::chrono::sys_time<std::chrono::nanoseconds>;

class Folder {
public:
    // Creates it if need be. Throws Io or InvalidInput if it cannot be used, or if others can write to it.
    explicit Folder(const std::filesystem::path& path);

    struct Status {
        std::uint64_t bytes = 0;
        Time used;
    };

    std::vector<std::string> names() const;
    // Nothing unless it is a regular file of the user's.
    std::optional<Status> status(const std::string& name) const;

    // Both give null, with errno set, if they fail.
    Stream open(const std::string& name) const;
    Stream create(const std::string& name) const;
    bool rename(const std::string& from, const std::string& to) const;
    // Another process may have removed the file, so neither reports a failure.
    void remove(const std::string& name) const;
    void set_used(const std::string& name, Time time) const;

    // Keeps other writers out until this object or its process is gone. False if one holds the lock for too long.
    bool lock(std::chrono::milliseconds patience) const;

private:
    Descriptor descriptor_;
};

}  // namespace surefoot::disk
