#include "hub/store.h"

#include <algorithm>
#include <chrono>
#include <system_error>
#include <thread>

#include <fmt/core.h>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "base/text_file.h"
#include "hub/checksum.h"
#include "hub/json_file.h"

namespace surefoot::hub {
namespace {

namespace fs = std::filesystem;

std::string short_id(const std::string& text) {
    Checksum checksum = Checksum::sha256();
    checksum.add(text);
    return checksum.finish().substr(0, 16);
}

// Empty if the folder is missing, as it may be at any moment while another process removes a model.
std::vector<fs::path> children_of(const fs::path& folder) {
    std::vector<fs::path> children;
    std::error_code failed;
    for (fs::directory_iterator next(folder, failed); !failed && next != fs::directory_iterator();
         next.increment(failed)) {
        children.push_back(next->path());
    }
    return children;
}

StoredModel read_model(const fs::path& folder) {
    const fs::path source = folder.parent_path();
    const std::string quant = folder.filename();
    StoredModel model{.source = source.parent_path().filename() / source.filename(),
                      .quant = quant == ".download" ? "" : quant,
                      .names = {quant},
                      .path = folder};
    std::error_code ignored;
    for (const fs::path& file : children_of(folder)) {
        if (file.filename() != "entry.json" && fs::is_regular_file(file, ignored))
            model.bytes += fs::file_size(file, ignored);
    }
    try {
        const Json entry = parse_json(read_text_file(folder / "entry.json"), "entry.json");
        model.source = entry.at("source");
        model.names = entry.at("names");
        model.fingerprint = entry.at("fingerprint");
        model.path = folder / entry.at("files").at(0).at("name").get<std::string>();
        model.whole = std::ranges::all_of(entry.at("files"), [&](const Json& file) {
            return fs::file_size(folder / file.at("name").get<std::string>()) == natural(file.at("size"));
        });
    } catch (const std::exception&) {
        model.whole = false;
    }
    return model;
}

std::vector<StoredModel> models_in(const fs::path& source) {
    std::vector<StoredModel> models;
    for (const fs::path& folder : children_of(source)) {
        if (!children_of(folder).empty()) models.push_back(read_model(folder));
    }
    std::ranges::sort(models, {}, &StoredModel::quant);
    return models;
}

bool answers_to(const StoredModel& model, const std::string& quant) {
    return std::ranges::count(model.names, quant) > 0;
}

}  // namespace

Store::Writer::Writer(const Store& store, const ModelName& name, const PullObserver& observer)
    : folder_(store.folder_of(name)),
      lock_(store.lock_file(name)),
      new_folder_(store.root_ / ".new" / lock_->path().filename()) {
    store.remove_abandoned_work();
    while (!lock_->try_lock()) {
        observer({"waiting for", "another pull of " + name.source});
        std::this_thread::sleep_for(std::chrono::milliseconds(50));
    }
    fs::remove_all(new_folder());
    fs::create_directories(new_folder());
    fs::create_directories(download_folder());
}

Store::Writer::~Writer() {
    std::error_code ignored;
    fs::remove_all(new_folder(), ignored);
    // These go only if they are empty.
    fs::remove(download_folder(), ignored);
    fs::remove(folder_, ignored);
}

fs::path Store::Writer::publish(const StoredModel& model, const std::vector<std::string>& files) {
    Json entry = {{"source", model.source}, {"names", model.names}, {"fingerprint", model.fingerprint}};
    for (const std::string& file : files) {
        entry["files"].push_back({{"name", file}, {"size", fs::file_size(new_folder() / file)}});
    }
    const File out(new_folder() / "entry.json", File::Access::Write);
    out.write(0, dump_compact(entry) + "\n");
    out.sync();

    const fs::path folder = folder_ / model.quant;
    fs::remove_all(folder);
    fs::rename(new_folder(), folder);
    return folder / files.front();
}

fs::path Store::folder_of(const ModelName& name) const {
    if (name.kind == ModelName::Kind::Repository) return root_ / lower_case(name.source);
    return root_ / "@folders" / short_id(name.source);
}

// Lock files stay for good: removing one would let two processes each lock their own.
std::unique_ptr<File> Store::lock_file(const ModelName& name) const {
    fs::create_directories(root_ / ".locks");
    const std::string id = short_id(folder_of(name).lexically_relative(root_));
    return std::make_unique<File>(root_ / ".locks" / id, File::Access::Write);
}

// A process that is killed during an import leaves a file as large as the model.
void Store::remove_abandoned_work() const {
    for (const fs::path& folder : children_of(root_ / ".new")) {
        const File lock(root_ / ".locks" / folder.filename(), File::Access::Write);
        if (lock.try_lock()) fs::remove_all(folder);
    }
}

std::optional<StoredModel> Store::find(const ModelName& name) const {
    for (const StoredModel& model : list(name)) {
        if (model.whole && answers_to(model, name.quant)) return model;
    }
    return std::nullopt;
}

std::vector<StoredModel> Store::list(const ModelName& name) const { return models_in(folder_of(name)); }

std::vector<StoredModel> Store::list() const {
    std::vector<StoredModel> models;
    for (const fs::path& owner : children_of(root_)) {
        if (owner.filename().string().starts_with('.')) continue;
        for (const fs::path& source : children_of(owner)) {
            for (const StoredModel& model : models_in(source)) models.push_back(model);
        }
    }
    std::ranges::sort(models, {}, [](const StoredModel& model) { return lower_case(model.name()); });
    return models;
}

StoredModel Store::remove(const ModelName& name) const {
    remove_abandoned_work();
    std::vector<StoredModel> models = list(name);
    if (!name.quant.empty()) {
        std::erase_if(models, [&](const StoredModel& model) { return !answers_to(model, name.quant); });
    }
    if (models.empty()) {
        throw Error(ErrorCode::NotFound, name.spelled() + " is not in the store; `surefoot models` lists what is");
    }
    const StoredModel& model = models.front();
    if (models.size() > 1 && !model.quant.empty()) {
        std::string choices;
        for (const StoredModel& choice : models) choices += (choices.empty() ? "" : ", ") + choice.name();
        throw Error(ErrorCode::InvalidInput,
                    fmt::format("{} is stored more than once; name one of {}", name.source, choices));
    }
    const std::unique_ptr<File> lock = lock_file(name);
    if (!lock->try_lock())
        throw Error(ErrorCode::Busy, name.source + " is being pulled; stop that pull or wait for it");
    const fs::path folder = folder_of(name);
    fs::remove_all(folder / (model.quant.empty() ? ".download" : model.quant));
    std::error_code not_empty;
    fs::remove(folder, not_empty);
    return model;
}

}  // namespace surefoot::hub
