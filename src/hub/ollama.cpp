#include "hub/ollama.h"

#include <algorithm>
#include <array>
#include <string_view>
#include <system_error>
#include <utility>

#include <fmt/format.h>

#include "base/error.h"
#include "base/folders.h"
#include "base/json.h"
#include "base/log.h"
#include "base/text.h"
#include "base/text_file.h"
#include "hub/json_file.h"
#include "hub/model_name.h"
#include "hub/settings.h"
#include "hub/store.h"

namespace surefoot::hub {
namespace {

namespace fs = std::filesystem;

constexpr std::uintmax_t longest_ollama_text = std::uintmax_t{4} << 20;

struct OllamaManifest {
    fs::path root;
    fs::path file;
};

std::vector<fs::path> ollama_roots() {
    if (const fs::path chosen = path_from({"OLLAMA_MODELS"}, {}); !chosen.empty()) return {chosen};
    return {below(first_of({"HOME"}), ".ollama/models"), "/usr/share/ollama/.ollama/models"};
}

// Without the host and the namespace where they are the defaults, and with a tag.
std::string short_ollama_name(std::string_view name) {
    for (const std::string_view start : {"https://", "http://", "registry.ollama.ai/"}) {
        if (name.starts_with(start)) name.remove_prefix(start.size());
    }
    if (name.starts_with("library/") && std::ranges::count(name, '/') == 1) name.remove_prefix(name.find('/') + 1);
    return std::string(name) + (contains(name.substr(name.rfind('/') + 1), ":") ? "" : ":latest");
}

// By name. Names are only ever compared with these, so none can lead out of the folder.
std::map<std::string, OllamaManifest> ollama_manifests() {
    constexpr int depth_of_tags = 3;
    constexpr auto options =
        fs::directory_options::follow_directory_symlink | fs::directory_options::skip_permission_denied;
    std::map<std::string, OllamaManifest> manifests;
    for (const fs::path& root : ollama_roots()) {
        if (root.empty()) continue;
        const fs::path folder = root / "manifests";
        std::error_code fault;
        for (fs::recursive_directory_iterator next(folder, options, fault), end; !fault && next != end;
             next.increment(fault)) {
            if (next.depth() < depth_of_tags) continue;
            next.disable_recursion_pending();
            const std::string tag = next->path().filename();
            if (std::error_code ignored; tag.starts_with('.') || !next->is_regular_file(ignored)) continue;
            const std::string model = next->path().parent_path().lexically_relative(folder);
            manifests.emplace(short_ollama_name(model + ":" + tag), OllamaManifest{root, next->path()});
        }
    }
    return manifests;
}

std::string read_ollama_text(const fs::path& file) {
    if (fs::file_size(file) > longest_ollama_text) throw Error(ErrorCode::TooLarge, file.string() + " is too large");
    return read_text_file(file);
}

fs::path ollama_blob(const fs::path& root, const Json& layer) {
    const Json& given = member(layer, "digest");
    const std::string digest = given.is_string() ? given.get<std::string>() : "";
    const std::string hex = digest.starts_with("sha256:") || digest.starts_with("sha256-") ? digest.substr(7) : "";
    if (hex.size() != 64 || hex.find_first_not_of("0123456789abcdefABCDEF") != std::string::npos)
        throw Error(ErrorCode::InvalidModel, "its manifest has a digest that is no SHA-256");
    fs::path blob = root / "blobs" / ("sha256-" + hex);
    std::error_code fault;
    const std::uintmax_t size = fs::file_size(blob, fault);
    if (fault || member(layer, "size") != size) {
        throw Error(ErrorCode::InvalidModel, fmt::format("{}: {}; pull it again with Ollama", blob.string(),
                                                         fault ? fault.message() : "its size is not the manifest's"));
    }
    return blob;
}

void read_ollama_parameters(const fs::path& file, OllamaModel& model) {
    constexpr auto fields = std::to_array<std::string_view>({"temperature", "top_k", "top_p", "min_p", "repeat_penalty",
                                                             "repeat_last_n", "presence_penalty", "frequency_penalty"});
    const Json parameters = parse_json(read_ollama_text(file), "its parameters");
    for (const auto& [key, value] : parameters.items()) {
        if (value.is_number() && std::ranges::count(fields, key) > 0) {
            model.sampling[key] = dump_compact(value);
        } else {
            model.unused.push_back("parameter " + key);
        }
    }
}

void read_ollama_layers(const OllamaManifest& manifest, OllamaModel& model) {
    constexpr std::string_view prefix = "application/vnd.ollama.image.";
    const std::map<std::string, std::string> words{{"template", "Go template"},
                                                   {"prompt", "Go template"},
                                                   {"messages", "example messages"},
                                                   {"draft", "draft model"}};
    const Json document = parse_json(read_ollama_text(manifest.file), "its manifest");
    fs::path adapter;
    for (const Json& layer : member(document, "layers")) {
        const Json& type = member(layer, "mediaType");
        std::string kind = type.is_string() ? type.get<std::string>() : "";
        if (kind.starts_with(prefix)) kind.erase(0, prefix.size());
        if (kind == "model") {
            model.weights = ollama_blob(manifest.root, layer);
            model.bytes = fs::file_size(model.weights);
        } else if (kind == "system") {
            model.system = read_ollama_text(ollama_blob(manifest.root, layer));
        } else if (kind == "params") {
            read_ollama_parameters(ollama_blob(manifest.root, layer), model);
        } else if (kind == "projector") {
            model.projector = ollama_blob(manifest.root, layer);
        } else if (kind == "adapter") {
            adapter = ollama_blob(manifest.root, layer);
        } else if (kind != "license") {
            model.unused.push_back(words.contains(kind) ? words.at(kind) : "layer " + dump_compact(kind));
        }
    }
    if (model.weights.empty())
        throw Error(ErrorCode::Unsupported, "it has no GGUF file, as with a cloud model or one in safetensors");
    // Without its adapter it would be another model.
    if (!adapter.empty()) {
        throw Error(ErrorCode::Unsupported, fmt::format("it has a LoRA adapter; name the model {} and the adapter {}",
                                                        model.weights.string(), adapter.string()));
    }
}

OllamaModel read_ollama_model(const std::string& name, const OllamaManifest& manifest) {
    OllamaModel model{.name = name};
    try {
        read_ollama_layers(manifest, model);
    } catch (const std::exception& error) {
        model.fault = error.what();
    }
    return model;
}

bool names_something_else(const std::string& name) {
    std::error_code ignored;
    if (fs::exists(name, ignored)) return true;
    try {
        const ModelName parsed = parse_model_name(name);
        if (parsed.kind == ModelName::Kind::Repository)
            return Store(Settings::from_environment().store).find(parsed).has_value();
        return parsed.kind == ModelName::Kind::Folder;
    } catch (const Error&) {
        return false;
    }
}

}  // namespace

std::vector<OllamaModel> list_ollama_models() {
    std::vector<OllamaModel> models;
    for (const auto& [name, manifest] : ollama_manifests()) models.push_back(read_ollama_model(name, manifest));
    return models;
}

std::optional<OllamaModel> find_ollama_model(const std::string& name) {
    const std::string wanted = short_ollama_name(lower_case(name));
    for (const auto& [listed, manifest] : ollama_manifests()) {
        if (lower_case(listed) != wanted || names_something_else(name)) continue;
        OllamaModel model = read_ollama_model(listed, manifest);
        if (model.fault.empty()) return model;
        throw Error(ErrorCode::InvalidModel, fmt::format("cannot use Ollama's {}: {}", listed, model.fault));
    }
    return std::nullopt;
}

void warn_of_unused(const OllamaModel& model) {
    std::vector<std::string> notes;
    if (!model.unused.empty()) notes.push_back(fmt::format("going on without its {}", fmt::join(model.unused, ", ")));
    std::vector<std::string> fields;
    for (const auto& [field, value] : model.sampling) fields.push_back(field);
    if (!fields.empty())
        notes.push_back(fmt::format("only --publisher-sampling applies its {}", fmt::join(fields, ", ")));
    if (!notes.empty()) log(LogLevel::Warning, fmt::format("Ollama's {}: {}", model.name, fmt::join(notes, "; ")));
}

}  // namespace surefoot::hub
