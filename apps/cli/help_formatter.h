// Lays out --help: the common options, then the others by their groups, and examples. Like defaults.h, it is a header
// so that the parser is compiled once.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include <CLI/CLI.hpp>

#include "cli/manual.h"

namespace surefoot::cli {

class HelpFormatter final : public CLI::Formatter {
public:
    std::string make_help(const CLI::App* app, std::string name, CLI::AppFormatMode mode) const override {
        const Usage usage = usage_of(name.substr(std::min(name.find(' '), name.size() - 1) + 1));
        std::string text = make_description(app) + make_usage(app, name);
        text += usage.examples.empty() ? "" : "\nExamples:\n";
        for (const std::string& example : usage.examples) text += "  surefoot " + example + "\n";
        text += make_positionals(app);

        std::vector<const CLI::Option*> common;
        for (const std::string& flag : usage.common) {
            if (const CLI::Option* option = app->get_option_no_throw(flag)) common.push_back(option);
        }
        if (!common.empty()) text += make_group("Common options", false, common);
        for (const std::string& group : app->get_groups()) {
            const auto others = app->get_options([&](const CLI::Option* option) {
                return option->get_group() == group && option->nonpositional() &&
                       std::ranges::count(common, option) == 0;
            });
            if (!group.empty() && !others.empty()) text += make_group(group, false, others);
        }
        return text + make_subcommands(app, mode);
    }

    // Which flags need or exclude each other is said when it matters.
    std::string make_option_opts(const CLI::Option* option) const override {
        std::string type = option->get_expected_min() == 0 ? "" : option->get_type_name();
        type = type.find('{') != std::string::npos ? type.substr(type.find('{')) : type.substr(0, type.find(':'));
        if (type == "INT" || type == "UINT") type = "N";
        return (type.empty() || option->get_positional() ? "" : " " + type) +
               (option->get_required() ? " (required)" : "");
    }
};

}  // namespace surefoot::cli
