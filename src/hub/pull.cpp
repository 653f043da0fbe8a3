#include "hub/pull.h"

#include <algorithm>
#include <string>
#include <vector>

#include <fmt/core.h>

#include "base/error.h"
#include "base/text.h"
#include "hub/checksum.h"
#include "hub/gguf_choice.h"
#include "hub/import.h"
#include "hub/ollama.h"
#include "hub/quantization.h"
#include "hub/repository.h"
#include "hub/safetensors.h"
#include "hub/sentence_modules.h"
#include "hub/store.h"

namespace surefoot::hub {
namespace {

namespace fs = std::filesystem;

bool has(const std::vector<std::string>& paths, std::string_view path) { return std::ranges::count(paths, path) > 0; }

// What a source offers: GGUF files to use as they are, or weights to import.
struct Offer {
    std::vector<std::string> paths;
    std::vector<GgufModel> ggufs = find_gguf_models(paths);

    // The GGUF that the name asks for, or null if it has to be imported. Throws if neither can be done.
    const GgufModel* choose(const ModelName& name) const {
        if (const GgufModel* model = choose_gguf_model(ggufs, name.quant)) return model;
        if (has(paths, single_weights_file) || has(paths, weights_index_file)) return nullptr;
        if (ggufs.empty()) refuse_format(name);
        std::string quants;
        for (const GgufModel& model : ggufs) quants += (quants.empty() ? "" : ", ") + model.quant;
        throw Error(ErrorCode::NotFound,
                    fmt::format("{} has no {}; write {}:QUANT with one of {}", name.source,
                                name.quant.empty() ? "obvious default" : name.quant, name.source, quants));
    }

    [[noreturn]] void refuse_format(const ModelName& name) const {
        const auto weights = std::ranges::find_if(paths, [](const fs::path& path) {
            return has({".safetensors", ".bin", ".pt", ".pth", ".onnx", ".h5", ".msgpack"}, path.extension().string());
        });
        throw Error(ErrorCode::Unsupported,
                    fmt::format("{} has neither a GGUF nor model.safetensors{}; look for a GGUF conversion of it",
                                name.source, weights == paths.end() ? "" : ", only files such as " + *weights));
    }
};

fs::path import_into(Store::Writer& writer, const fs::path& folder, StoredModel model, bool has_default_gguf,
                     const PullObserver& observer) {
    if (model.quant.empty()) model.quant = default_quantization(folder);
    model.names = {model.quant};
    if (model.quant == default_quantization(folder) && !has_default_gguf) model.names.emplace_back();
    const std::string title = fs::path(model.source).filename();
    return writer.publish(model,
                          Import(folder).write(writer.new_folder(), title, find_quantization(model.quant), observer));
}

// Empty for the default, which depends on the checkpoint.
std::string quant_to_import(const ModelName& name) {
    return name.quant.empty() ? "" : std::string(find_quantization(name.quant).name);
}

// Changes when any file of the folder is added, removed or written.
std::string fingerprint_of(const fs::path& folder, const std::vector<std::string>& files) {
    Checksum checksum = Checksum::sha256();
    for (const std::string& file : files) {
        if (!file.ends_with(".safetensors") && file != weights_index_file && !has(description_files(), file)) continue;
        const auto written = static_cast<long long>(fs::last_write_time(folder / file).time_since_epoch().count());
        checksum.add(fmt::format("{} {} {}\n", file, fs::file_size(folder / file), written));
    }
    return checksum.finish();
}

Error not_pulled(const ModelName& name) {
    return {ErrorCode::NotFound, fmt::format("{0} is not in the store; run `surefoot pull {0}`", name.spelled())};
}

fs::path pull_folder(const ModelName& name, const Settings& settings, const Store& store,
                     const PullObserver& observer) {
    const fs::path folder = name.source;
    if (!fs::is_directory(folder)) {
        if (const auto stored = store.find(name)) return stored->path;
        throw Error(ErrorCode::NotFound, "there is no model at " + name.source + "; check the path");
    }
    std::vector<std::string> files;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
        if (entry.is_regular_file()) files.push_back(entry.path().filename());
    }
    if (fs::is_regular_file(folder / pooling_file)) files.emplace_back(pooling_file);
    std::ranges::sort(files);
    const Offer offer{files};
    if (const GgufModel* gguf = offer.choose(name)) return folder / gguf->paths.front();

    const StoredModel model{name.source, quant_to_import(name), {}, fingerprint_of(folder, files)};
    const auto is_current = [&](const auto& stored) { return stored && stored->fingerprint == model.fingerprint; };
    if (const auto stored = store.find(name); is_current(stored)) return stored->path;
    if (settings.stored_only) throw not_pulled(name);
    Store::Writer writer(store, name, observer);
    if (const auto stored = store.find(name); is_current(stored)) return stored->path;
    return import_into(writer, folder, model, false, observer);
}

fs::path download_gguf(const Repository& repository, const ModelName& name, const GgufModel& gguf,
                       Store::Writer& writer, const PullObserver& observer) {
    std::vector<std::string> paths = gguf.paths;
    if (std::string projector = choose_projector(repository.paths(), paths.front()); !projector.empty())
        paths.push_back(std::move(projector));
    repository.download(paths, writer.download_folder(), observer);
    std::vector<std::string> files;
    for (const std::string& path : paths) {
        const std::string& file = files.emplace_back(fs::path(path).filename());
        const File downloaded(writer.download_folder() / file, File::Access::Read);
        std::string magic(std::min<std::uint64_t>(4, downloaded.size()), ' ');
        downloaded.read(0, magic);
        if (magic != "GGUF") {
            fs::remove(downloaded.path());
            throw Error(ErrorCode::InvalidModel, fmt::format("{} of {} is not a GGUF file", path, name.source));
        }
    }
    for (const std::string& file : files) fs::rename(writer.download_folder() / file, writer.new_folder() / file);
    return writer.publish({name.source, gguf.quant, gguf.names()}, files);
}

// The small files come first, so that a model that cannot be imported is refused before its weights are fetched.
void download_checkpoint(const Repository& repository, const fs::path& folder, const PullObserver& observer) {
    std::vector<std::string> small = description_files();
    if (!has(repository.paths(), single_weights_file)) small.emplace_back(weights_index_file);
    std::erase_if(small, [&](const std::string& file) { return !has(repository.paths(), file); });
    for (const fs::path file : small) {
        fs::create_directories(folder / file.parent_path());
        repository.download({file}, folder / file.parent_path(), observer);
    }
    try {
        const Import accepted(folder);
    } catch (const Error&) {
        for (const std::string& file : small) fs::remove_all(folder / *fs::path(file).begin());
        throw;
    }
    repository.download(weight_files(folder), folder, observer);
}

[[noreturn]] void fail_offline(const ModelName& name, const Store& store, const Error& cause) {
    std::string message = cause.what();
    for (const StoredModel& model : store.list(name)) {
        if (model.whole) message += fmt::format("; {} is here and needs no network", model.name());
    }
    throw Error(cause.code(), message);
}

Repository open_repository(const ModelName& name, const Settings& settings, const Store& store,
                           const PullObserver& observer) {
    if (settings.offline) {
        fail_offline(
            name, store,
            Error(ErrorCode::Network, name.spelled() + " is not in the store, and HF_HUB_OFFLINE forbids a download"));
    }
    try {
        return {settings, name.source, observer};
    } catch (const Error& error) {
        fail_offline(name, store, error);
    }
}

fs::path pull_repository(const ModelName& name, const Settings& settings, const Store& store,
                         const PullObserver& observer) {
    if (const auto stored = store.find(name)) return stored->path;
    if (settings.stored_only) throw not_pulled(name);
    const Repository repository = open_repository(name, settings, store, observer);
    const Offer offer{repository.paths()};
    const GgufModel* gguf = offer.choose(name);
    const ModelName exact{name.kind, name.source, gguf != nullptr ? gguf->quant : quant_to_import(name)};

    Store::Writer writer(store, name, observer);
    if (const auto stored = store.find(exact)) return stored->path;
    if (gguf != nullptr) return download_gguf(repository, name, *gguf, writer, observer);
    download_checkpoint(repository, writer.download_folder(), observer);
    fs::path path = import_into(writer, writer.download_folder(), {name.source, exact.quant},
                                choose_gguf_model(offer.ggufs, "") != nullptr, observer);
    fs::remove_all(writer.download_folder());
    return path;
}

}  // namespace

fs::path pull(const ModelName& name, const Settings& settings, const PullObserver& observer) {
    const PullObserver notify = observer ? observer : [](const PullProgress&) {};
    try {
        const Store store(settings.store);
        if (name.kind == ModelName::Kind::Folder) return pull_folder(name, settings, store, notify);
        return pull_repository(name, settings, store, notify);
    } catch (const fs::filesystem_error& error) {
        throw Error(ErrorCode::Io, fmt::format("cannot use {}: {}; SUREFOOT_MODELS sets where models are kept",
                                               error.path1().string(), error.code().message()));
    }
}

namespace {

fs::path resolve(const std::string& name, bool stored_only, const PullObserver& observer) {
    if (const std::optional<OllamaModel> model = find_ollama_model(name)) return model->weights;
    const ModelName parsed = parse_model_name(name);
    if (parsed.kind != ModelName::Kind::File) {
        Settings settings = Settings::from_environment();
        settings.stored_only = stored_only;
        return pull(parsed, settings, observer);
    }
    std::error_code ignored;
    if (!std::filesystem::exists(parsed.source, ignored)) {
        throw Error(ErrorCode::NotFound, "there is no model at " + parsed.source + "; check the path");
    }
    if (name.ends_with(".safetensors")) {
        throw Error(ErrorCode::InvalidInput, name + " holds only weights; name its folder to import it");
    }
    return name;
}

}  // namespace
}  // namespace surefoot::hub

std::filesystem::path surefoot::resolve_model(const std::string& name, const PullObserver& observer) {
    return hub::resolve(name, false, observer);
}

std::filesystem::path surefoot::find_projector(const std::filesystem::path& model) {
    std::vector<std::string> files;
    std::error_code failed;
    const std::filesystem::path folder = std::filesystem::absolute(model).parent_path();
    for (std::filesystem::directory_iterator next(folder, failed), end; !failed && next != end; next.increment(failed))
        files.push_back(next->path().filename());
    std::ranges::sort(files);
    const std::string projector = hub::find_gguf_models(files).size() == 1 ? hub::choose_projector(files, "") : "";
    return projector.empty() ? std::filesystem::path() : folder / projector;
}

std::filesystem::path surefoot::find_model(const std::string& name) { return hub::resolve(name, true, {}); }
