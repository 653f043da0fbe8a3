// Defaults for flags, and aliases for models, from SUREFOOT_* variables and one YAML file. It knows the flags only as
// Settings, so a new flag needs nothing here unless it makes no sense as a default.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/json_fwd.h"

namespace surefoot::cli {

// One flag of one command.
struct Setting {
    enum class Kind : std::uint8_t { Text, Number, Switch, Path, NamedPath, Model };

    std::string command;
    std::string key;  // the flag without its dashes
    Kind kind = Kind::Text;
    bool is_list = false;
};

struct Default {
    std::vector<std::string> values;  // as they would be typed after the flag
    std::string origin;               // a variable's name, or a file and a line
};

// False for a flag that describes one run, such as --resume.
bool takes_default(const std::string& key);

// True for a flag whose defaults all hold, whatever else is given: a denial must not be lost by naming another.
bool accumulates(const std::string& key);

class Configuration {
public:
    // Reads `file`, or else $SUREFOOT_CONFIG, or else the user's config.yaml if there is one. All of it is checked
    // against `settings`. Throws an Error that gives the line.
    Configuration(const std::optional<std::string>& file, std::vector<Setting> settings);

    // What an alias stands for, or else the name itself.
    std::string model_named(const std::string& name) const;

    std::vector<std::string> aliases() const;
    // Where the alias itself sets this key; empty if it does not.
    std::string origin_in(const std::string& alias, const std::string& key) const;

    // The first of: the variable, the alias `model`, the command's section, the top of the file. All of them for a flag
    // that accumulates.
    std::optional<Default> find(const Setting& setting, const std::string& model) const;

    // Keeps the programs that this one starts from being configured, so that they do just what their flags say.
    void hide_from_children() const;

private:
    using Keys = std::vector<std::string>;  // the way to a place in the file
    using Scope = std::map<std::string, Default>;

    void read(const Json& document);
    void read_alias(const Keys& place, const Json& value);
    void read_key(const Keys& place, const Json& value, const std::string& command, Scope& scope) const;
    std::string word_of(const Keys& place, const Json& value, Setting::Kind kind) const;
    std::string path_of(const std::string& text, Setting::Kind kind) const;
    [[noreturn]] void refuse_unknown(const Keys& place, const std::string& command) const;
    [[noreturn]] void refuse(const Keys& place, const std::string& complaint) const;
    std::string origin_of(const Keys& place) const;

    std::vector<Setting> settings_;
    std::filesystem::path file_;
    std::string text_;
    std::map<std::string, std::string> models_;  // by alias
    std::map<std::string, Scope> aliases_;
    std::map<std::string, Scope> commands_;  // "" is the top of the file
};

}  // namespace surefoot::cli
