#include "cli/completion.h"

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <utility>

#include <CLI/App.hpp>

#include "base/text.h"
#include "cli/console.h"
#include "cli/defaults.h"
#include "hub/ollama.h"
#include "hub/settings.h"
#include "hub/store.h"

namespace surefoot::cli {
namespace {

struct Candidate {
    std::string word;
    std::string description;
};

// Where the words that are already typed have led.
struct Place {
    const CLI::App* command;
    const CLI::Option* awaited = nullptr;  // the flag whose value comes next
    std::size_t positionals = 0;
};

// CLI11 leaves whatever has no group out of its help.
std::vector<const CLI::App*> commands_of(const CLI::App& parent) {
    return parent.get_subcommands([](const CLI::App* command) { return !command->get_group().empty(); });
}

const CLI::Option* flag_with_value(const CLI::App& command, const std::string& name) {
    const CLI::Option* flag = command.get_option_no_throw(name);
    return flag != nullptr && flag->get_items_expected_min() > 0 ? flag : nullptr;
}

Place follow(const CLI::App& program, const std::vector<std::string>& words) {
    Place place{&program};
    for (const std::string& word : words) {
        if (std::exchange(place.awaited, nullptr) != nullptr) continue;
        const std::vector<const CLI::App*> commands = commands_of(*place.command);
        if (const auto inner = std::ranges::find(commands, word, &CLI::App::get_name); inner != commands.end()) {
            place = {*inner};
        } else if (word.starts_with('-') && word != "-") {
            place.awaited = flag_with_value(*place.command, word);
        } else {
            ++place.positionals;
        }
    }
    return place;
}

const CLI::Option* next_positional(const Place& place) {
    std::size_t room = 0;
    for (const CLI::Option* option : place.command->get_options(&CLI::Option::get_positional)) {
        room += static_cast<std::size_t>(option->get_items_expected_max());
        if (place.positionals < room) return option;
    }
    return nullptr;
}

std::vector<Candidate> flags_of(const CLI::App& command) {
    std::vector<Candidate> flags;
    for (const CLI::Option* option : command.get_options()) {
        if (option->get_group().empty()) continue;
        for (const std::string& name : option->get_lnames()) flags.push_back({"--" + name, option->get_description()});
    }
    return flags;
}

std::vector<Candidate> stored_models() {
    std::vector<Candidate> models;
    for (const hub::StoredModel& model : hub::Store(hub::Settings::from_environment().store).list()) {
        models.push_back({model.name(), hub::spell_bytes(model.bytes)});
    }
    for (const hub::OllamaModel& model : hub::list_ollama_models()) {
        if (model.fault.empty()) models.push_back({model.name, hub::spell_bytes(model.bytes) + ", Ollama's"});
    }
    return models;
}

// The type of a choice reads TEXT:{auto,off}.
std::vector<Candidate> values_of(const CLI::Option& option) {
    if (names_model(&option)) return stored_models();
    const std::string type = option.get_type_name();
    std::vector<Candidate> values;
    if (const std::size_t open = type.find('{'); open != std::string::npos) {
        const std::string choices = type.substr(open + 1, type.find('}') - open - 1);
        for (const std::string_view value : split(choices, ',')) values.push_back({std::string(value)});
    }
    return values;
}

bool may_be_file(const CLI::Option& option) {
    const std::string type = option.get_type_name();
    return type != "N" && type != "SIZE" && !contains(type, "{") && !contains(type, "INT") && !contains(type, "FLOAT");
}

}  // namespace

int complete(const CLI::App& program, std::vector<std::string> words) {
    std::string typed;
    if (!words.empty()) {
        typed = std::move(words.back());
        words.pop_back();
    }
    const Place place = follow(program, words);

    const CLI::Option* option = place.awaited;
    std::string lead;  // the `--flag=` of a value in the same word
    std::vector<Candidate> candidates;
    if (option == nullptr && !typed.starts_with('-')) {
        option = next_positional(place);
        for (const CLI::App* command : commands_of(*place.command)) {
            candidates.push_back({command->get_name(), command->get_description()});
        }
    } else if (option == nullptr && contains(typed, "=")) {
        lead = typed.substr(0, typed.find('=') + 1);
        option = flag_with_value(*place.command, lead.substr(0, lead.size() - 1));
    } else if (option == nullptr) {
        candidates = flags_of(*place.command);
    }
    if (option != nullptr) std::ranges::move(values_of(*option), std::back_inserter(candidates));

    std::string lines;
    for (const Candidate& candidate : candidates) {
        const std::string word = lead + candidate.word;
        if (word.starts_with(typed)) lines += word + '\t' + candidate.description + '\n';
    }
    print_result(lines);
    return lines.empty() && option != nullptr && may_be_file(*option) ? 1 : 0;
}

}  // namespace surefoot::cli
