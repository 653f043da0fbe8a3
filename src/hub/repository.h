// A model repository on a Hugging Face hub: its list of files, and resumable, checked downloads.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "hub/http.h"
#include "hub/hub.h"
#include "hub/settings.h"

namespace surefoot::hub {

class Repository {
public:
    // Lists the main branch of OWNER/REPO. Throws NotFound or Network.
    Repository(Settings settings, std::string name, const PullObserver& observer);

    std::vector<std::string> paths() const;

    // Puts these files in `folder`, each under the last part of its path. A file appears there only once it is whole
    // and matches its checksum; until then it is NAME.part, which a later call continues.
    void download(const std::vector<std::string>& paths, const std::filesystem::path& folder,
                  const PullObserver& observer) const;

private:
    struct Entry {
        std::string path;
        std::uint64_t size = 0;
        bool large = false;  // the checksum is SHA-256, not a Git blob id
        std::string checksum;
    };

    void add_page(const std::string& body);
    const Entry& entry(const std::string& path) const;
    void download_one(const Entry& file, const std::filesystem::path& target, const PullObserver& observer) const;
    bool link_from_shared_cache(const Entry& file, const std::filesystem::path& target) const;
    void continue_part(const Entry& file, const std::filesystem::path& part, const PullObserver& observer) const;
    bool pause_for_retry(const GetResult& result, int failures, const PullObserver& observer) const;
    [[noreturn]] void fail(const GetResult& result, const std::string& what) const;

    Settings settings_;
    std::string name_;
    std::vector<Entry> entries_;
};

}  // namespace surefoot::hub
