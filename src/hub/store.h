// The folder of pulled and imported models.
//
//   ROOT/v1/OWNER/REPO/QUANT/      a model: its GGUF files and entry.json
//   ROOT/v1/OWNER/REPO/.download/  what a pull has fetched so far
//   ROOT/v1/@folders/ID/QUANT/     the import of a folder on this machine
//   ROOT/v1/.new/ID/               a model that is being put together by whoever has locked ROOT/v1/.locks/ID
//
// "v1" is the format's version. A model's folder appears by one rename, so readers need no lock.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "hub/file.h"
#include "hub/hub.h"
#include "hub/model_name.h"

namespace surefoot::hub {

struct StoredModel {
    std::string source;              // as in ModelName
    std::string quant;               // empty for an unfinished download
    std::vector<std::string> names;  // the QUANTs that mean it; the empty one if it is its source's default
    std::string fingerprint;         // of the folder that it was imported from
    std::filesystem::path path;      // the GGUF, or its first part
    std::uint64_t bytes = 0;
    bool whole = false;  // every file has the size that it was stored with

    std::string name() const { return quant.empty() ? source : source + ":" + quant; }
};

class Store {
public:
    // The right to change one source's models, held by one pull at a time.
    class Writer {
    public:
        // Waits for its turn, calling the observer meanwhile.
        Writer(const Store& store, const ModelName& name, const PullObserver& observer);
        Writer(const Writer&) = delete;
        Writer& operator=(const Writer&) = delete;
        ~Writer();

        // Survives a failed pull.
        std::filesystem::path download_folder() const { return folder_ / ".download"; }
        // Starts empty and does not survive.
        const std::filesystem::path& new_folder() const { return new_folder_; }

        // Makes these files of new_folder() the model. Returns the first one's new path.
        std::filesystem::path publish(const StoredModel& model, const std::vector<std::string>& files);

    private:
        std::filesystem::path folder_;
        std::unique_ptr<File> lock_;
        std::filesystem::path new_folder_;
    };

    explicit Store(const std::filesystem::path& root) : root_(std::filesystem::absolute(root) / "v1") {}

    // Only a whole model is found.
    std::optional<StoredModel> find(const ModelName& name) const;
    // Damaged models and unfinished downloads too, sorted by name.
    std::vector<StoredModel> list() const;
    std::vector<StoredModel> list(const ModelName& name) const;

    // Without a QUANT: the unfinished download if there is one, or else the source's only model. Throws NotFound,
    // InvalidInput if that leaves a choice, or Busy during a pull.
    StoredModel remove(const ModelName& name) const;

private:
    std::filesystem::path folder_of(const ModelName& name) const;
    std::unique_ptr<File> lock_file(const ModelName& name) const;
    void remove_abandoned_work() const;

    std::filesystem::path root_;
};

}  // namespace surefoot::hub
