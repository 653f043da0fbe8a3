// What systems do in different ways. linux.cpp uses all that Linux offers; posix.cpp serves macOS and the rest, and
// is tested on Linux too. No other file may ask which system it is built for.
#pragma once

#include <sys/stat.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>

namespace surefoot::os {

// The physical cores that the process may run on, within its CPU quota if it has one.
double cores();

struct ArmFeatures {
    bool dot_product = false;  // together with arithmetic on 16-bit floats
    bool i8mm = false;
};
// None on another kind of CPU.
ArmFeatures arm_features();

// Makes the calling thread, and no other, yield to the rest by this many steps of niceness.
void lower_thread_priority(int steps);
// The nanoseconds for which the calling thread has waited for a core, or zero where the system does not say.
std::uint64_t thread_run_delay();
// What recursion may take of the stack of any thread.
std::size_t spare_stack_bytes();

// In bytes: the lowest limit that is set on the process's group, and what the system has free or can reclaim.
std::optional<std::uint64_t> memory_limit();
std::optional<std::uint64_t> reclaimable_memory();

// Both take whole pages. Released pages of a mapped file are read again when they are touched; others may be lost.
void prefer_huge_pages(const void* pages, std::size_t bytes);
void release_pages(const void* pages, std::size_t bytes);

// The allocator would otherwise keep a freed model's many small blocks, which are its vocabulary.
void return_free_memory();
// For the rest of the process. After large blocks have been freed, glibc keeps up to 64 MiB at the end of each thread's
// heap, where return_free_memory() does not reach.
void keep_heaps_short();

const timespec& modified_at(const struct stat& file);
const timespec& status_changed_at(const struct stat& file);

// Locks one byte of a file, which it creates for this user alone, until the result is dropped or the process ends.
// Null if anyone has that byte, in this process or another. Throws std::system_error.
std::shared_ptr<void> lock_byte(const std::string& path, std::int64_t offset);
bool is_byte_locked(const std::string& path, std::int64_t offset);

// The running program's file, where the system says.
std::optional<std::filesystem::path> own_program();
// Bytes that differ between builds of this code, and of the C library's mathematics. Empty if there is no telling.
std::string build_identity();

// Has a TCP connection fail when its peer's machine has been silent for about this long, where the system can.
void limit_silence(int socket, int seconds);

char** environment();
// Returns false and sets errno if it fails. Where the system allows, no program inherits the ends even for a moment.
bool open_pipe(std::array<int, 2>& ends);
// For a child between vfork and exec: closes all but the standard streams, and has the child's descendants inherit
// `mark` wherever the system has a place for it besides the environment. Zero clears an inherited mark.
void prepare_child(std::uint64_t mark);
// Defines the shell function `marked`, which prints the id of each live process that carries the mark $1.
const char* marked_processes_script();

}  // namespace surefoot::os
