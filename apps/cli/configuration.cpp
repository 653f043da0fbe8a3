#include "cli/configuration.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>
#include <string_view>
#include <system_error>
#include <utility>

#include <fmt/core.h>

#include "agent/pattern.h"
#include "base/decimal.h"
#include "base/error.h"
#include "base/folders.h"
#include "base/json.h"
#include "base/spelling.h"
#include "base/text.h"
#include "base/text_file.h"
#include "base/yaml.h"
#include "cli/console.h"

namespace surefoot::cli {
namespace {

namespace fs = std::filesystem;
using Kind = Setting::Kind;

constexpr int format_version = 1;
constexpr const char* file_variable = "SUREFOOT_CONFIG";
constexpr const char* not_a_default = "describes one run, so it can only be given as a flag";

constexpr auto flags_of_one_run = std::to_array<std::string_view>(
    {"agent",  "all",    "batch",    "cases",     "choice", "column",       "encoding", "extra-body",
     "file",   "format", "grammar",  "id-column", "image",  "json",         "limit",    "only-in-sandbox",
     "out",    "peer",   "peer-isa", "raw",       "regex",  "require-tool", "resume",   "rule",
     "schema", "server", "variants", "workload"});

std::string variable_of(const std::string& key) {
    std::string name = "SUREFOOT_";
    for (const char letter : key) name += letter == '-' ? '_' : static_cast<char>(std::toupper(letter));
    return name;
}

std::optional<Default> from_environment(const Setting& setting) {
    Default found{.origin = variable_of(setting.key)};
    const std::string text = first_of({found.origin.c_str()});
    // Kubernetes sets SUREFOOT_PORT to tcp://HOST:PORT in every pod beside a service named surefoot.
    if (text.empty() || (setting.key == "port" && text.starts_with("tcp://"))) return std::nullopt;
    if (!takes_default(setting.key)) {
        throw Error(ErrorCode::InvalidInput, fmt::format("{}: --{} {}", found.origin, setting.key, not_a_default));
    }
    for (const std::string_view item :
         setting.is_list ? agent::split_patterns(text) : std::vector<std::string_view>{text}) {
        const std::string value(setting.is_list ? trim(item) : item);
        if (value.empty()) continue;
        found.values.push_back(setting.kind == Kind::Text ? value : with_home(value).string());
    }
    return found;
}

// Empty if there is none. One that is there but cannot be read is an error later, since it may hold denials.
fs::path users_file() {
    fs::path file = below(config_folder(), "config.yaml");
    std::error_code ignored;
    if (fs::exists(fs::symlink_status(file, ignored))) return file;
    if (const fs::path other = below(config_folder(), "config.yml"); fs::exists(other, ignored)) {
        print_note(fmt::format("warning: {} is not read; rename it to config.yaml\n", other.string()));
    }
    return {};
}

}  // namespace

bool takes_default(const std::string& key) { return std::ranges::count(flags_of_one_run, key) == 0; }

bool accumulates(const std::string& key) { return key == "deny"; }

Configuration::Configuration(const std::optional<std::string>& file, std::vector<Setting> settings)
    : settings_(std::move(settings)), file_(file ? with_home(*file) : path_from({file_variable}, {})) {
    if (file && file->empty()) throw Error(ErrorCode::InvalidInput, "--config needs a file; /dev/null stands for none");
    if (file_.empty()) file_ = users_file();
    if (file_.empty()) return;
    file_ = fs::absolute(file_);
    text_ = read_text_file(file_);
    read(parse_yaml(text_, file_.string()));
}

void Configuration::read(const Json& document) {
    if (document.is_null()) return;
    if (!document.is_object()) {
        throw Error(ErrorCode::InvalidInput, file_.string() + " must hold keys and values, as in \"threads: 4\"");
    }
    // First, because a later format's keys would all be unknown.
    if (document.contains("version") && document["version"] != format_version &&
        document["version"] != std::to_string(format_version)) {
        refuse({"version"}, fmt::format("is {}, but this release reads only version {}",
                                        dump_compact(document["version"]), format_version));
    }
    for (const auto& [key, value] : document.items()) {
        if (key == "version") continue;
        if (key != "aliases" && std::ranges::count(settings_, key, &Setting::command) == 0) {
            read_key({key}, value, "", commands_[""]);
            continue;
        }
        if (!value.is_object() && !value.is_null()) refuse({key}, "must hold indented keys and values");
        for (const auto& [name, inner] : value.items()) {
            if (key == "aliases") {
                read_alias({key, name}, inner);
            } else {
                read_key({key, name}, inner, key, commands_[key]);
            }
        }
    }
    for (const auto& [alias, model] : models_) {
        if (models_.contains(model)) refuse({"aliases", alias}, "names an alias, and must name a model");
    }
}

void Configuration::read_alias(const Keys& place, const Json& value) {
    const std::string& alias = place.back();
    if (alias.empty() || contains(alias, "/")) refuse(place, "cannot be an alias: it must be a name without a slash");
    if (!value.is_object()) {
        models_[alias] = word_of(place, value, Kind::Model);
        return;
    }
    if (!value.contains("model")) refuse(place, "needs the key \"model\"");
    for (const auto& [key, inner] : value.items()) {
        const Keys inner_place{place.front(), alias, key};
        if (key == "model") {
            models_[alias] = word_of(inner_place, inner, Kind::Model);
        } else {
            read_key(inner_place, inner, "", aliases_[alias]);
        }
    }
}

// An empty `command` stands for any.
void Configuration::read_key(const Keys& place, const Json& value, const std::string& command, Scope& scope) const {
    const auto setting = std::ranges::find_if(settings_, [&](const Setting& other) {
        return other.key == place.back() && (command.empty() || other.command == command);
    });
    if (setting == settings_.end()) refuse_unknown(place, command);
    if (!takes_default(setting->key)) refuse(place, not_a_default);
    Default& entry = scope[setting->key] = {.origin = origin_of(place)};
    if (setting->is_list && (value.is_array() || value.is_null())) {
        for (const Json& item : value) entry.values.push_back(word_of(place, item, setting->kind));
    } else {
        entry.values.push_back(word_of(place, value, setting->kind));
    }
}

std::string Configuration::word_of(const Keys& place, const Json& value, Kind kind) const {
    if (value.is_null()) refuse(place, "has no value");
    if (value.is_structured()) refuse(place, "needs a single value here; text with a colon or brackets goes in quotes");
    if (!value.is_string()) {
        if (kind == Kind::Switch || (kind == Kind::Number && is_numeric(value))) return dump_compact(value);
        // The spelling is lost by now: 0123 has become 123.
        refuse(place, kind == Kind::Number ? "needs a number" : "needs text; put the value in quotes");
    }
    const auto& text = value.get_ref<const std::string&>();
    if (text.find('\0') != std::string::npos) refuse(place, "cannot hold a NUL");
    if (text.empty() && kind != Kind::Text) refuse(place, "has no value");
    const std::size_t path = text.find('=') + 1;
    if (kind == Kind::NamedPath) return text.substr(0, path) + path_of(text.substr(path), Kind::Path);
    return kind == Kind::Path || kind == Kind::Model ? path_of(text, kind) : text;
}

// A model's name is left alone unless it is meant as a path.
std::string Configuration::path_of(const std::string& text, Kind kind) const {
    const fs::path path = file_.parent_path() / with_home(text);
    std::error_code ignored;
    const bool is_path = kind == Kind::Path || text.starts_with('.') || text.starts_with('~') ||
                         (lower_case(text).ends_with(".gguf") && !contains(text, ":")) ||
                         fs::exists(file_.parent_path() / text.substr(0, text.rfind(':')), ignored);
    return is_path ? path.string() : text;
}

void Configuration::refuse_unknown(const Keys& place, const std::string& command) const {
    const std::string& key = place.back();
    if (key == "model" || key == "models") refuse(place, "is not a key; name your models under \"aliases\"");
    std::vector<std::string> known;
    if (place.size() == 1) known = {"version", "aliases"};
    for (const Setting& setting : settings_) {
        if (setting.key == key) refuse(place, fmt::format("is not an option of `{}`", command));
        if (place.size() == 1) known.push_back(setting.command);
        if (takes_default(setting.key) && (command.empty() || setting.command == command)) known.push_back(setting.key);
    }
    const std::string near = nearest_word(key, known);
    refuse(place, near.empty() ? "is not a key; the keys are the flags of --help, without their dashes"
                               : fmt::format("is not a key; did you mean \"{}\"?", near));
}

void Configuration::refuse(const Keys& place, const std::string& complaint) const {
    throw Error(ErrorCode::InvalidInput, fmt::format("{}: \"{}\" {}", origin_of(place), place.back(), complaint));
}

std::string Configuration::origin_of(const Keys& place) const {
    return fmt::format("{}, line {}", file_.string(), yaml_line(text_, place));
}

std::string Configuration::model_named(const std::string& name) const {
    const auto alias = models_.find(name);
    return alias == models_.end() ? name : alias->second;
}

std::vector<std::string> Configuration::aliases() const {
    std::vector<std::string> names;
    for (const auto& [alias, model] : models_) names.push_back(alias);
    return names;
}

std::string Configuration::origin_in(const std::string& alias, const std::string& key) const {
    return aliases_.contains(alias) && aliases_.at(alias).contains(key) ? aliases_.at(alias).at(key).origin : "";
}

std::optional<Default> Configuration::find(const Setting& setting, const std::string& model) const {
    std::optional<Default> found = from_environment(setting);
    const auto look = [&](const std::map<std::string, Scope>& scopes, const std::string& name) {
        if (!scopes.contains(name) || !scopes.at(name).contains(setting.key)) return;
        const Default& entry = scopes.at(name).at(setting.key);
        if (!found) {
            found = entry;
        } else if (accumulates(setting.key)) {
            found->values.insert(found->values.end(), entry.values.begin(), entry.values.end());
        }
    };
    look(aliases_, model);
    look(commands_, setting.command);
    look(commands_, "");
    return found;
}

void Configuration::hide_from_children() const {
    for (const Setting& setting : settings_) unsetenv(variable_of(setting.key).c_str());
    setenv(file_variable, "/dev/null", 1);
}

}  // namespace surefoot::cli
