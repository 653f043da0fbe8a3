#include "hub/checksum.h"

#include <openssl/evp.h>

#include <array>

#include <fmt/core.h>

#include "base/error.h"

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

std::string Checksum::finish() {
    std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
    unsigned size = 0;
    EVP_DigestFinal_ex(state_.get(), digest.data(), &size);
    std::string hex;
    for (const unsigned char byte : std::span(digest).first(size)) hex += fmt::format("{:02x}", byte);
    return hex;
}

}  // namespace surefoot::hub
