#include "hub/checksum.h"

#include <openssl/evp.h>

#include <algorithm>
#include <array>
#include <vector>

#include <fmt/core.h>

#include "base/error.h"
#include "hub/file.h"

namespace surefoot::hub {

Checksum::Checksum(const char* algorithm) : state_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
    if (!state_ || EVP_DigestInit_ex(state_.get(), EVP_get_digestbyname(algorithm), nullptr) != 1) {
        throw Error(ErrorCode::Internal, fmt::format("OpenSSL does not offer {}", algorithm));
    }
}

Checksum Checksum::sha256() { return Checksum("SHA256"); }

Checksum Checksum::git_blob(std::uint64_t size) {
    Checksum checksum("SHA1");
    checksum.add(fmt::format("blob {}", size) + '\0');
    return checksum;
}

void Checksum::add(std::span<const char> bytes) { EVP_DigestUpdate(state_.get(), bytes.data(), bytes.size()); }

void Checksum::add(const File& file, const std::function<void(std::uint64_t)>& progress) {
    const std::uint64_t size = file.size();
    std::vector<char> buffer(std::size_t{1} << 20);
    for (std::uint64_t done = 0; done < size;) {
        const auto piece = std::span(buffer).first(std::min<std::uint64_t>(buffer.size(), size - done));
        file.read(done, piece);
        add(piece);
        done += piece.size();
        progress(done);
    }
}

std::string Checksum::finish() {
    std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
    unsigned size = 0;
    EVP_DigestFinal_ex(state_.get(), digest.data(), &size);
    std::string hex;
    for (const unsigned char byte : std::span(digest).first(size)) hex += fmt::format("{:02x}", byte);
    return hex;
}

}  // namespace surefoot::hub
