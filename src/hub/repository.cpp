#include "hub/repository.h"

#include <algorithm>
#include <system_error>
#include <utility>

#include <fmt/core.h>

#include "base/error.h"
#include "base/json.h"
#include "base/limits.h"
#include "hub/checksum.h"
#include "hub/file.h"
#include "hub/json_file.h"

namespace surefoot::hub {
namespace {

namespace fs = std::filesystem;

constexpr int attempts = 4;
constexpr std::chrono::seconds longest_wait{600};  // Hugging Face counts requests in windows of five minutes
constexpr int most_pages = 100;

std::uint64_t size_or_zero(const fs::path& path) {
    std::error_code missing;
    const std::uintmax_t size = fs::file_size(path, missing);
    return missing ? 0 : size;
}

fs::path part_of(const fs::path& target) { return target.string() + ".part"; }

std::string checksum_of(const fs::path& path, Checksum checksum, const std::string& subject,
                        const PullObserver& observer) {
    const File file(path, File::Access::Read);
    const std::uint64_t size = file.size();
    checksum.add(file, [&](std::uint64_t done) { observer({"checking", subject, done, size}); });
    return checksum.finish();
}

}  // namespace

Repository::Repository(Settings settings, std::string name, const PullObserver& observer)
    : settings_(std::move(settings)), name_(std::move(name)) {
    std::string body;
    Get get{fmt::format("{}/api/models/{}/tree/main?recursive=true", settings_.endpoint, name_),
            settings_.listing_timeout};
    get.receive = [&](std::uint64_t offset, std::span<const char> bytes) {
        if (offset > limits::body_bytes)
            throw Error(ErrorCode::TooLarge, "the list of files of " + name_ + " is endless");
        body.resize(offset);
        body.append(bytes.data(), bytes.size());
    };
    for (int page = 0; page < most_pages; ++page) {
        body.clear();
        GetResult result = http_get(settings_, get);
        for (int failures = 1; pause_for_retry(result, failures, observer); ++failures)
            result = http_get(settings_, get);
        if (!result.failure.empty()) fail(result, "list " + name_);
        add_page(body);
        if (result.next_page.empty()) return;
        // A mirror passes on the origin's link. Only its cursor is taken, so that the token stays with the endpoint.
        get.url = get.url.substr(0, get.url.find('?') + 1) + result.next_page.substr(result.next_page.find('?') + 1);
    }
    throw Error(ErrorCode::TooLarge, fmt::format("{} has more than {} pages of files", name_, most_pages));
}

void Repository::add_page(const std::string& body) {
    try {
        const Json page = parse_json(body, "the reply");
        for (const Json& item : page.get_ref<const Json::array_t&>()) {
            if (item.at("type") != "file") continue;
            const bool large = item.contains("lfs") && item["lfs"].is_object();
            const Json& content = large ? item["lfs"] : item;
            entries_.push_back({item.at("path"), natural(content.at("size")), large, content.at("oid")});
        }
    } catch (const std::exception&) {
        throw Error(ErrorCode::Network, fmt::format("{} did not answer with a list of files; check HF_ENDPOINT, and "
                                                    "that no proxy or login page is in the way",
                                                    settings_.endpoint));
    }
}

std::vector<std::string> Repository::paths() const {
    std::vector<std::string> paths;
    paths.reserve(entries_.size());
    for (const Entry& file : entries_) paths.push_back(file.path);
    return paths;
}

const Repository::Entry& Repository::entry(const std::string& path) const {
    const auto found = std::ranges::find(entries_, path, &Entry::path);
    if (found == entries_.end()) throw Error(ErrorCode::NotFound, fmt::format("{} lacks the file {}", name_, path));
    return *found;
}

void Repository::download(const std::vector<std::string>& paths, const fs::path& folder,
                          const PullObserver& observer) const {
    std::uint64_t missing = 0;
    for (const std::string& path : paths) {
        const Entry& file = entry(path);
        const fs::path target = folder / fs::path(path).filename();
        if (!fs::exists(target) && link_from_shared_cache(file, target)) fs::remove(part_of(target));
        missing += file.size - std::min(file.size, size_or_zero(target) + size_or_zero(part_of(target)));
    }
    require_space(folder, missing);
    for (const std::string& path : paths) download_one(entry(path), folder / fs::path(path).filename(), observer);
}

bool Repository::link_from_shared_cache(const Entry& file, const fs::path& target) const {
    if (settings_.shared_cache.empty() || file.checksum.find_first_not_of("0123456789abcdef") != std::string::npos) {
        return false;
    }
    std::string folder = "models--" + name_;
    folder.replace(folder.find('/'), 1, "--");
    std::error_code failed;
    // A blob may itself be a symbolic link, and a hard link to that would point elsewhere from its new folder.
    const fs::path blob = fs::canonical(settings_.shared_cache / folder / "blobs" / file.checksum, failed);
    if (!failed) fs::create_hard_link(blob, target, failed);
    return !failed;
}

void Repository::download_one(const Entry& file, const fs::path& target, const PullObserver& observer) const {
    const auto is_sound = [&](const fs::path& path) {
        return size_or_zero(path) == file.size &&
               checksum_of(path, file.large ? Checksum::sha256() : Checksum::git_blob(file.size), file.path,
                           observer) == file.checksum;
    };
    if (fs::exists(target) && is_sound(target)) return;
    fs::remove(target);

    const fs::path part = part_of(target);
    // Bytes from an earlier pull may be of an older version of the file, so a mismatch then earns a fresh start.
    for (int tries = size_or_zero(part) > 0 ? 2 : 1; tries > 0; --tries) {
        continue_part(file, part, observer);
        if (is_sound(part)) {
            fs::rename(part, target);
            return;
        }
        fs::remove(part);
    }
    throw Error(ErrorCode::Network,
                fmt::format("{} of {} does not match its checksum and was discarded; pull again", file.path, name_));
}

void Repository::continue_part(const Entry& file, const fs::path& part, const PullObserver& observer) const {
    const File out(part, File::Access::Write);
    Get get{fmt::format("{}/{}/resolve/main/{}", settings_.endpoint, name_, encode_url_path(file.path)),
            settings_.download_timeout, out.size()};
    std::uint64_t reached = get.from;
    get.receive = [&](std::uint64_t offset, std::span<const char> bytes) {
        if (offset + bytes.size() > file.size) {
            throw Error(ErrorCode::Network,
                        fmt::format("{} of {} is longer than the hub listed it; pull again", file.path, name_));
        }
        out.write(offset, bytes);
        reached = std::max(reached, offset + bytes.size());
        observer({"downloading", file.path, offset + bytes.size(), file.size});
    };
    for (int failures = 0; reached < file.size;) {
        get.from = reached;
        GetResult result = http_get(settings_, get);
        // A connection that breaks after bringing new bytes costs no attempt.
        failures = reached > get.from ? 0 : failures + 1;
        if (failures == 0 || pause_for_retry(result, failures, observer)) continue;
        if (result.failure.empty()) result.failure = "the reply ended early";
        fail(result, fmt::format("download {} of {} ({} of {} are kept for the next pull)", file.path, name_,
                                 spell_bytes(reached), spell_bytes(file.size)));
    }
    out.sync();
}

bool Repository::pause_for_retry(const GetResult& result, int failures, const PullObserver& observer) const {
    if (!result.transient || failures == attempts || result.retry_after > longest_wait) return false;
    if (result.retry_after.count() == 0) settings_.sleep(settings_.retry_pause * (1 << (failures - 1)));
    const std::string subject = fmt::format("the hub, which asked for a pause of {} s", result.retry_after.count());
    // A second at a time, so that the observer can stop the pull.
    for (std::chrono::seconds left = result.retry_after; left.count() > 0; --left) {
        observer({"waiting for", subject});
        settings_.sleep(std::chrono::seconds(1));
    }
    return true;
}

void Repository::fail(const GetResult& result, const std::string& what) const {
    const std::string cause = fmt::format("cannot {} from {}: {}", what, settings_.endpoint, result.failure);
    // The hub answers 401 for a repository that does not exist, so as not to reveal private ones.
    if (result.status == 401 || result.status == 403 || result.status == 404) {
        throw Error(ErrorCode::NotFound,
                    fmt::format("{}; check the name, and for a private or gated model, accept its terms and {}", cause,
                                settings_.token.empty() ? "set HF_TOKEN" : "check that HF_TOKEN may read it"));
    }
    if (result.retry_after.count() > 0) {
        throw Error(ErrorCode::Network, fmt::format("{}; it asks for a pause of {} s, so pull again after that", cause,
                                                    result.retry_after.count()));
    }
    throw Error(ErrorCode::Network, cause + "; check the connection and pull again");
}

}  // namespace surefoot::hub
