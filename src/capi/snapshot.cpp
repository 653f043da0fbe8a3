#include "capi/snapshot.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <limits>
#include <memory>
#include <system_error>
#include <utility>

#include <fmt/core.h>

#include "base/fields.h"
#include "base/json.h"
#include "base/random.h"
#include "capi/call.h"
#include "hub/checksum.h"
#include "hub/file.h"

namespace surefoot::capi {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view signature = "surefoot snapshot ";
constexpr std::string_view first_line = "surefoot snapshot 1\n";
constexpr std::size_t digest_size = 64;

std::string digest_of(std::initializer_list<std::string_view> parts) {
    hub::Checksum checksum = hub::Checksum::sha256();
    for (const std::string_view part : parts) checksum.add(part);
    return checksum.finish();
}

Json header_of(const Snapshot& snapshot) {
    std::vector<std::size_t> bounds;
    for (const History::Output& output : snapshot.history.earlier)
        bounds.insert(bounds.end(), {output.begin, output.end});
    bounds.push_back(snapshot.history.begin);
    return {{"model", snapshot.model},           {"options", snapshot.options}, {"seed", snapshot.seed},
            {"tokens", snapshot.history.tokens}, {"outputs", bounds},           {"cache", snapshot.cache_format}};
}

Tokens counts_in(Fields& fields, const char* name) {
    const Json* list = fields.find(name);
    const auto is_count = [](const Json& item) {
        return item.is_number_unsigned() && item.get<std::uint64_t>() <= std::numeric_limits<Token>::max();
    };
    if (list == nullptr || !list->is_array() || !std::all_of(list->begin(), list->end(), is_count))
        throw fields.error(name, "must be a list of whole numbers");
    return list->get<Tokens>();
}

Snapshot from_header(const Json& header) {
    Fields fields(header, "header");
    Snapshot snapshot{.model = fields.required_text("model"),
                      .options = fields.required_text("options"),
                      .history = {.tokens = counts_in(fields, "tokens")},
                      .cache_format = fields.required_text("cache")};
    const Json* seed = fields.find("seed");
    if (seed == nullptr || !seed->is_number_unsigned()) throw fields.error("seed", "must be a whole number");
    snapshot.seed = seed->get<std::uint64_t>();
    const Tokens counts = counts_in(fields, "outputs");
    if (counts.size() % 2 == 0) throw fields.error("outputs", "must have an odd length");
    const std::vector<std::size_t> bounds(counts.begin(), counts.end());
    for (std::size_t i = 0; i + 1 < bounds.size(); i += 2)
        snapshot.history.earlier.push_back({bounds[i], bounds[i + 1]});
    snapshot.history.begin = bounds.back();
    return snapshot;
}

// Returns errno, or zero once the parts are on the disk.
int write_new_file(const fs::path& path, const fs::file_status& like, std::initializer_list<std::string_view> parts) {
    const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "wbxe"), std::fclose);
    if (!file) return errno;
    if (std::error_code ignored; fs::exists(like)) fs::permissions(path, like.permissions(), ignored);
    for (const std::string_view part : parts) {
        if (std::fwrite(part.data(), 1, part.size(), file.get()) != part.size()) return errno;
    }
    return std::fflush(file.get()) != 0 || fsync(fileno(file.get())) != 0 ? errno : 0;
}

}  // namespace

void write_snapshot(const Snapshot& snapshot, const fs::path& path) {
    const auto failure = [&](ErrorCode code, const std::string& reason) {
        return Error(code, fmt::format("cannot save the snapshot to {}: {}", path.string(), reason));
    };
    if (path.empty()) throw Error(ErrorCode::InvalidInput, "the snapshot's path is empty");
    std::error_code ignored;
    const fs::file_status old = fs::status(path, ignored);
    if (fs::exists(old) && !fs::is_regular_file(old)) throw failure(ErrorCode::Io, "it is not a file");
    // A link stays a link.
    const fs::path real = fs::canonical(path, ignored);
    const fs::path& target = real.empty() ? path : real;
    const fs::path draft = target.parent_path() / fmt::format(".surefoot-{:016x}", random_bits());

    const std::string head = std::string(first_line) + dump_compact(header_of(snapshot)) + "\n";
    int code = write_new_file(draft, old, {head, snapshot.cache, digest_of({head, snapshot.cache})});
    if (code == 0 && std::rename(draft.c_str(), target.c_str()) != 0) code = errno;
    if (code == 0) return;
    fs::remove(draft, ignored);
    throw failure(code == ENOENT ? ErrorCode::NotFound : ErrorCode::Io, std::generic_category().message(code));
}

Snapshot read_snapshot(const fs::path& path) {
    const auto refusal = [&](std::string_view reason) {
        return Failure(SUREFOOT_INVALID_SNAPSHOT,
                       fmt::format("cannot load the snapshot {}: {}", path.string(), reason));
    };
    if (std::error_code ignored; fs::exists(path, ignored) && !fs::is_regular_file(path, ignored))
        throw refusal("it is not a file");
    const hub::File file(path, hub::File::Access::Read);
    const std::uint64_t size = file.size();
    // The start comes first, since a file of another kind may be huge.
    std::string bytes(std::min<std::uint64_t>(size, first_line.size()), '\0');
    file.read(0, bytes);
    if (!bytes.starts_with(signature)) throw refusal("it is not a snapshot");
    if (size < first_line.size() + digest_size) throw refusal("it is truncated");
    if (bytes != first_line) throw refusal("it is damaged, or in the format of a later release");

    bytes.resize(size);
    file.read(0, bytes);
    const std::string_view body = std::string_view(bytes).substr(0, size - digest_size);
    const std::size_t header_end = body.find('\n', first_line.size());
    if (!bytes.ends_with(digest_of({body})) || header_end == std::string_view::npos)
        throw refusal("it is truncated or damaged");
    try {
        Snapshot snapshot =
            from_header(parse_json(body.substr(first_line.size(), header_end - first_line.size()), "its header"));
        bytes.resize(body.size());
        snapshot.cache = std::move(bytes.erase(0, header_end + 1));
        return snapshot;
    } catch (const Error& error) {
        throw refusal(error.what());
    }
}

}  // namespace surefoot::capi
