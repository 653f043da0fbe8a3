// Gives the options that were not typed their values from the Configuration. It is all in this header so that the slow
// parser is compiled once, in arguments.cpp.
#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <CLI/CLI.hpp>

#include "base/error.h"
#include "cli/configuration.h"

namespace surefoot::cli {

inline bool names_model(const CLI::Option* option) {
    const std::string name = option->get_positional() ? option->get_name() : option->get_type_name();
    return name == "MODEL" || name == "TARGET" || name == "DRAFT";
}

// An option's type name says what it holds: FILE or FOLDER a path, MODEL a model, N, S, SIZE or a numeric type a
// number.
class Defaults {
public:
    // Adds --config to the commands that it can affect. Call it once they all have their options.
    void attach(CLI::App& app) {
        for (CLI::App* command : app.get_subcommands({})) attach(*command, command->get_name());
        add_file_option(app);
    }

    // Call it after parsing. Throws Error.
    void apply(const CLI::App& app) {
        for (const auto& [option, setting] : settings_) {
            if (option->count() > 0) typed_.insert(setting.key);
        }
        apply_below(app);
    }

    // The same for one model of a command that takes several, with the configuration that `first` has read.
    void apply(const CLI::App& app, const Defaults& first, const std::string& model) {
        configuration_ = first.configuration_;
        model_ = model;
        apply(app);
    }

    const Configuration& configuration() const { return *configuration_; }
    void hide_from_children() const { configuration_->hide_from_children(); }

    // The flags that got their values here.
    std::vector<std::string> supplied() const {
        std::vector<std::string> flags;
        for (const auto& [flag, origin] : origins_) flags.push_back(flag);
        return flags;
    }

    // An error about a flag that the user did not type also says where it was set.
    Error explained(const Error& error) const {
        const std::string message = error.what();
        const auto origin = origins_.find(message.substr(0, message.find_first_of(" :")));
        return origin == origins_.end() ? error : Error(error.code(), origin->second + ": " + message);
    }

private:
    static Setting setting_of(const CLI::Option& option, const std::string& command) {
        const std::string type = option.get_type_name().substr(0, option.get_type_name().find(':'));
        Setting setting{command, option.get_lnames().front()};
        if (option.get_expected_min() == 0) setting.kind = Setting::Kind::Switch;
        for (const char* number : {"N", "S", "SIZE", "INT", "UINT", "FLOAT"}) {
            if (type == number) setting.kind = Setting::Kind::Number;
        }
        if (type == "FILE" || type == "FOLDER") setting.kind = Setting::Kind::Path;
        if (type == "[NAME=]PATH") setting.kind = Setting::Kind::NamedPath;
        if (type == "MODEL") setting.kind = Setting::Kind::Model;
        setting.is_list = option.get_multi_option_policy() == CLI::MultiOptionPolicy::TakeAll &&
                          setting.kind != Setting::Kind::Number && setting.kind != Setting::Kind::Switch;
        return setting;
    }

    // Whether the flags that were given leave room for this one.
    static bool fits(const CLI::Option& option) {
        const auto given = [](const CLI::Option* other) { return other->count() > 0; };
        return std::ranges::all_of(option.get_needs(), given) && std::ranges::none_of(option.get_excludes(), given);
    }

    void add_file_option(CLI::App& command) {
        command.add_option("--config", file_, "Defaults and model aliases (~/.config/surefoot/config.yaml)")
            ->type_name("FILE");
    }

    void attach(CLI::App& command, const std::string& section) {
        bool affected = false;
        for (const CLI::Option* option : command.get_options()) {
            affected = affected || names_model(option);
            if (option->get_lnames().empty() || option == command.get_help_ptr()) continue;
            const Setting& setting = settings_[option] = setting_of(*option, section);
            affected = affected || takes_default(setting.key);
        }
        if (affected) add_file_option(command);
        for (CLI::App* inner : command.get_subcommands({})) attach(*inner, section);
    }

    std::vector<Setting> settings() const {
        std::vector<Setting> all;
        for (const auto& [option, setting] : settings_) all.push_back(setting);
        return all;
    }

    void apply_below(const CLI::App& parent) {
        for (CLI::App* command : parent.get_subcommands()) {
            if (command->get_option_no_throw("--config") != nullptr) {
                if (!configuration_) configuration_.emplace(file_, settings());
                apply_to(*command);
            }
            apply_below(*command);
        }
    }

    void apply_to(CLI::App& command) {
        const CLI::Option* model = command.get_option_no_throw("MODEL");
        const std::string alias =
            model_.value_or(model != nullptr && model->count() == 1 ? model->results().back() : "");
        for (CLI::Option* option : command.get_options()) {
            if (settings_.contains(option)) fill(*option, settings_.at(option), alias);
            // Several models keep their aliases, under which they are served.
            const bool several = option->get_multi_option_policy() == CLI::MultiOptionPolicy::TakeAll;
            if (names_model(option) && option->count() > 0 && !several) {
                const std::string name = configuration_->model_named(option->results().back());
                option->clear();
                option->add_result(name)->run_callback();
            }
        }
    }

    void fill(CLI::Option& option, const Setting& setting, const std::string& alias) {
        if ((typed_.contains(setting.key) && !accumulates(setting.key)) || !fits(option)) return;
        const std::optional<Default> found = configuration_->find(setting, alias);
        if (!found || found->values.empty()) return;
        origins_["--" + setting.key] = found->origin;
        try {
            option.add_result(found->values)->run_callback();
        } catch (const CLI::ParseError& error) {
            throw Error(ErrorCode::InvalidInput, found->origin + ": " + error.what());
        }
    }

    std::optional<std::string> file_;
    std::optional<std::string> model_;
    std::map<const CLI::Option*, Setting> settings_;
    std::set<std::string> typed_;  // a command and its inner command may share a flag
    std::optional<Configuration> configuration_;
    std::map<std::string, std::string> origins_;  // by flag
};

}  // namespace surefoot::cli
