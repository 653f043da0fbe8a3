// The checksums by which a hub names files: SHA-256 for large ones and Git's blob id for the rest.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>

struct evp_md_ctx_st;

namespace surefoot::hub {

class File;

class Checksum {
public:
    static Checksum sha256();
    static Checksum git_blob(std::uint64_t size);

    void add(std::span<const char> bytes);
    // The whole file. `progress` gets the bytes read so far.
    void add(const File& file, const std::function<void(std::uint64_t)>& progress);
    // In lower-case hexadecimal. Call it once.
    std::string finish();

private:
    explicit Checksum(const char* algorithm);

    std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> state_;
};

}  // namespace surefoot::hub
