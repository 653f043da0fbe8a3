#include "speculative/warm_start.h"

#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <fstream>
#include <string>
#include <system_error>

#include <fmt/core.h>

#include "base/error.h"
#include "base/hash.h"

namespace surefoot {
namespace {

std::string bytes_of(std::uint64_t number) { return {reinterpret_cast<const char*>(&number), sizeof number}; }

std::string header_for(const Vocabulary& vocabulary) {
    std::uint64_t hash = 0;
    for (Token token = 0; vocabulary.contains(token); ++token) hash = mix(hash + hash_of(vocabulary.piece(token)));
    return "surefoot drafts 1\n" + bytes_of(hash);
}

}  // namespace

std::filesystem::path warm_start_path(const std::filesystem::path& model) { return model.string() + ".drafts"; }

std::optional<WarmStart> read_warm_start(const std::filesystem::path& file, const Vocabulary& vocabulary) {
    std::error_code missing;
    const std::uintmax_t size = std::filesystem::file_size(file, missing);
    if (missing) return std::nullopt;
    WarmStart start{SuccessorTable::for_vocabulary(vocabulary.size())};
    const std::string header = header_for(vocabulary);
    const std::size_t table_at = header.size() + sizeof(std::uint64_t);
    if (size < table_at || size > 2 * start.table.bytes()) return std::nullopt;
    std::string bytes(size, '\0');
    if (!std::ifstream(file, std::ios::binary).read(bytes.data(), std::ssize(bytes)) || !bytes.starts_with(header) ||
        !start.table.load(std::string_view(bytes).substr(table_at))) {
        return std::nullopt;
    }
    start.complete = bytes.starts_with(header + bytes_of(1));
    return start;
}

void write_warm_start(const std::filesystem::path& file, const Vocabulary& vocabulary, const WarmStart& start) {
    const std::string unfinished = fmt::format("{}.{}", file.string(), getpid());
    std::ofstream out(unfinished, std::ios::binary);
    out << header_for(vocabulary) << bytes_of(start.complete ? 1 : 0) << start.table.save();
    out.close();
    if (out && std::rename(unfinished.c_str(), file.c_str()) == 0) return;
    const std::string reason = std::generic_category().message(errno);
    std::error_code ignored;
    std::filesystem::remove(unfinished, ignored);
    throw Error(ErrorCode::Io, fmt::format("cannot write {}: {}", file.string(), reason));
}

}  // namespace surefoot
