#include "engine/disk/segment.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <system_error>
#include <utility>

#include <fmt/core.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/error.h"
#include "base/log.h"
#include "base/random.h"
#include "hub/checksum.h"

namespace surefoot::disk {
namespace {

constexpr std::string_view signature = "surefoot prefix 1\n";
constexpr std::string_view segment_ending = ".prefix";
constexpr std::string_view unfinished_ending = ".partial";
constexpr std::size_t id_digits = 32;

struct Counts {
    std::uint64_t tokens = 0;
    std::uint64_t state_bytes = 0;
};

constexpr std::size_t name_bytes = 2 * id_digits + 1 + segment_ending.size();
constexpr std::size_t head_bytes = signature.size() + name_bytes + sizeof(Counts);
constexpr std::size_t checksum_bytes = sizeof(XXH128_canonical_t);

std::string_view bytes_of(TokenSpan tokens) {
    return {reinterpret_cast<const char*>(tokens.data()), tokens.size_bytes()};
}

// Clients choose the tokens, so ids need a hash in which they cannot find a collision.
std::string id_from(std::string_view first, std::string_view second) {
    hub::Checksum checksum = hub::Checksum::sha256();
    checksum.add(first);
    checksum.add(second);
    return checksum.finish().substr(0, id_digits);
}

std::string head_of(const std::string& name, const Counts& counts) {
    return std::string(signature) + name + std::string(reinterpret_cast<const char*>(&counts), sizeof counts);
}

// XXH3 checks a state several times faster than SHA-256, and that time is before the first token.
std::string checksum_of(std::string_view head, TokenSpan tokens, std::string_view state) {
    XXH3_state_t hash{};
    XXH3_128bits_reset(&hash);
    for (const std::string_view part : {head, bytes_of(tokens), state})
        XXH3_128bits_update(&hash, part.data(), part.size());
    XXH128_canonical_t digest{};
    XXH128_canonicalFromHash(&digest, XXH3_128bits_digest(&hash));
    return {reinterpret_cast<const char*>(&digest), sizeof digest};
}

bool is_two_ids_and(std::string_view name, std::string_view ending) {
    const auto is_id = [&](std::size_t at) {
        return name.substr(at, id_digits).find_first_not_of("0123456789abcdef") == std::string_view::npos;
    };
    return name.size() == 2 * id_digits + 1 + ending.size() && name.ends_with(ending) && name[id_digits] == '-' &&
           is_id(0) && is_id(id_digits + 1);
}

template <class Items>
bool read_items(std::FILE* file, Items& items, std::size_t count) {
    items.resize(count);
    return count > 0 && std::fread(items.data(), sizeof items[0], count, file) == count;
}

bool parse_segment(std::FILE* file, const std::string& name, std::uint64_t size, bool with_state, Segment& segment) {
    std::string head;
    if (!read_items(file, head, head_bytes)) return false;
    Counts counts;
    std::memcpy(&counts, &head[head_bytes - sizeof counts], sizeof counts);
    if (head != head_of(name, counts) || counts.tokens > size / sizeof(Token) || counts.state_bytes > size ||
        size != head_bytes + counts.tokens * sizeof(Token) + counts.state_bytes + checksum_bytes)
        return false;
    if (!read_items(file, segment.tokens, counts.tokens) ||
        segment_name(name.substr(0, id_digits), segment.tokens) != name)
        return false;
    std::string checksum;
    return !with_state ||
           (read_items(file, segment.state, counts.state_bytes) && read_items(file, checksum, checksum_bytes) &&
            checksum == checksum_of(head, segment.tokens, segment.state));
}

std::optional<Segment> read_segment(const Folder& folder, const std::string& name, bool with_state) {
    const std::optional<Folder::Status> status = folder.status(name);
    if (!status) return std::nullopt;
    const Stream file = folder.open(name);
    if (!file) return std::nullopt;
    Segment segment;
    if (parse_segment(file.get(), name, status->bytes, with_state, segment)) return segment;
    log(LogLevel::Debug, fmt::format("removing the damaged file {} from the disk cache", name));
    folder.remove(name);
    return std::nullopt;
}

}  // namespace

std::uint64_t Segment::file_bytes() const {
    return head_bytes + bytes_of(tokens).size() + state.size() + checksum_bytes;
}

std::string root_id(std::string_view key) { return id_from(signature, key); }

std::string segment_id(const std::string& parent, TokenSpan tokens) { return id_from(parent, bytes_of(tokens)); }

std::string segment_name(const std::string& parent, TokenSpan tokens) {
    return fmt::format("{}-{}{}", parent, segment_id(parent, tokens), segment_ending);
}

bool is_segment_name(std::string_view name) { return is_two_ids_and(name, segment_ending); }

bool is_unfinished_name(std::string_view name) { return is_two_ids_and(name, unfinished_ending); }

Time used_at(Time request, std::size_t begin) { return request - std::chrono::microseconds(begin / block_tokens); }

// Nothing is synced: after a loss of power, the checksum tells.
void write_segment(const Folder& folder, const Segment& segment) {
    const std::string name = segment_name(segment.parent, segment.tokens);
    const std::string unfinished = fmt::format("{}-{:032x}{}", segment.parent, random_bits(), unfinished_ending);
    const std::string head = head_of(name, {segment.tokens.size(), segment.state.size()});
    const std::string checksum = checksum_of(head, segment.tokens, segment.state);
    const std::array<std::string_view, 4> parts{head, bytes_of(segment.tokens), segment.state, checksum};

    const Stream file = folder.create(unfinished);
    const auto put = [&](std::string_view part) {
        return std::fwrite(part.data(), 1, part.size(), file.get()) == part.size();
    };
    if (file && std::ranges::all_of(parts, put) && std::fflush(file.get()) == 0) {
        folder.set_used(unfinished, segment.used);
        if (folder.rename(unfinished, name)) return;
    }
    const int cause = errno;
    folder.remove(unfinished);
    throw Error(ErrorCode::Io, std::generic_category().message(cause));
}

std::optional<Tokens> read_segment_tokens(const Folder& folder, const std::string& name) {
    std::optional<Segment> segment = read_segment(folder, name, false);
    return segment ? std::optional(std::move(segment->tokens)) : std::nullopt;
}

std::optional<std::string> read_segment_state(const Folder& folder, const std::string& name) {
    std::optional<Segment> segment = read_segment(folder, name, true);
    return segment ? std::optional(std::move(segment->state)) : std::nullopt;
}

}  // namespace surefoot::disk
