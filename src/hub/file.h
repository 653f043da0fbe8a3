// Binary files whose every failure is an Error that names the file and the cause.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

namespace surefoot::hub {

// Reads and writes name their offset, so several threads may share one File.
class File {
public:
    enum class Access : std::uint8_t {
        Read,
        Write,  // creates the file if need be, and keeps what it holds
    };

    File(std::filesystem::path path, Access access);
    File(const File&) = delete;
    File& operator=(const File&) = delete;
    ~File();

    const std::filesystem::path& path() const { return path_; }
    std::uint64_t size() const;

    // Throws InvalidModel if the file ends before `bytes` is full.
    void read(std::uint64_t offset, std::span<char> bytes) const;
    void write(std::uint64_t offset, std::span<const char> bytes) const;
    void resize(std::uint64_t size) const;
    // Returns once the bytes are on the disk. Some file systems report a full disk only here.
    void sync() const;

    // Takes the lock that this file stands for, among threads and processes, until the File or its process is gone.
    bool try_lock() const;

private:
    [[noreturn]] void fail(std::string_view action) const;

    std::filesystem::path path_;
    int descriptor_;
};

// Throws Io unless the disk that holds `folder` has room for `bytes` more.
void require_space(const std::filesystem::path& folder, std::uint64_t bytes);

// As in "1.8 GB".
std::string spell_bytes(std::uint64_t bytes);

}  // namespace surefoot::hub
