#include "agent/pattern.h"

#include <fnmatch.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include <fmt/format.h>

#include "agent/toolbox.h"
#include "base/text.h"

namespace surefoot::agent {
namespace {

using Texts = std::vector<std::string>;

bool is_among(char byte, std::string_view bytes) { return bytes.find(byte) != std::string_view::npos; }
bool is_command(const std::string& key) { return key == "command" || key == "cmd"; }

std::string literal(std::string_view text) {
    std::string glob;
    for (const char byte : text) glob.append(is_among(byte, "*?[\\") ? "\\" : "").push_back(byte);
    return glob;
}

// The first that is required, or else the first.
std::string main_argument(const Offer& offer) {
    const Json required = offer.tool.parameters.value("required", Json::array());
    const Json properties = offer.tool.parameters.value("properties", Json::object());
    if (!required.empty()) return required.front();
    return properties.empty() ? "" : properties.begin().key();
}

// A list counts item by item.
Texts values_of(const Json& arguments, const std::string& key) {
    Texts values;
    if (!arguments.contains(key)) return values;
    for (const Json& item : arguments[key].is_array() ? arguments[key] : Json::array({arguments[key]}))
        values.push_back(item.is_string() ? item.get<std::string>() : dump_compact(item));
    return values;
}

// The commands of a chain or a pipe. Nothing if the line has anything else that a shell would act on: a substitution,
// a redirection, a group, an escape or a comment.
std::optional<Texts> simple_commands(std::string_view line) {
    Texts commands(1);
    char quote = 0;
    for (const char byte : line) {
        if (quote != '\'' && is_among(byte, quote == '"' ? "$`\\" : "$`\\<>(){}#")) return std::nullopt;
        if (quote == 0 && is_among(byte, ";&|\n")) {
            commands.emplace_back();
            continue;
        }
        if (byte == quote) {
            quote = 0;
        } else if (quote == 0 && is_among(byte, "'\"")) {
            quote = byte;
        }
        commands.back() += byte;
    }
    for (std::string& command : commands) command = std::string(trim(command));
    std::erase(commands, "");
    return quote == 0 ? std::optional(commands) : std::nullopt;
}

// Any word may start a command, as after sudo, xargs or sh -c, and with any folder before its name.
bool holds_command(const std::string& glob, std::string_view line) {
    std::string plain;
    for (const char byte : line) {
        if (is_among(byte, "'\"\\")) continue;
        const char simpler = is_among(byte, ";&|\n`()<>") ? ';' : is_among(byte, blanks) ? ' ' : byte;
        if (simpler != ' ' || !plain.ends_with(' ')) plain += simpler;
    }
    for (const std::string_view piece : split(plain, ';')) {
        const std::string_view command = trim(piece);
        for (std::size_t at = 0; at < command.size(); ++at) {
            if ((at == 0 || is_among(command[at - 1], " /")) && matches(glob, std::string(command.substr(at))))
                return true;
        }
    }
    return false;
}

bool allows_value(const Texts& globs, const std::string& key, const std::string& value) {
    if (value.find('\0') != std::string::npos) return false;
    if (std::ranges::count(globs, value) > 0 || std::ranges::count(globs, literal(value)) > 0) return true;
    const auto is_matched = [&](const std::string& text) {
        return std::ranges::any_of(globs, [&](const std::string& glob) { return matches(glob, text); });
    };
    // docs/* is not meant for docs/../secret.
    if (!is_command(key)) return std::ranges::count(split(value, '/'), "..") == 0 && is_matched(value);
    const std::optional<Texts> commands = simple_commands(value);
    return commands && !commands->empty() && std::ranges::all_of(*commands, is_matched);
}

}  // namespace

bool matches(const std::string& glob, const std::string& text) { return fnmatch(glob.c_str(), text.c_str(), 0) == 0; }

Pattern::Pattern(const std::string& text, const std::string& path) : text_(text) {
    if (text.empty()) throw Error::at(path, "has an empty pattern");
    const std::size_t open = text.find('(');
    tool_ = trim(std::string_view(text).substr(0, open));
    if (open == std::string::npos && !contains(text, ")")) return;
    if (open == std::string::npos || tool_.empty() || !text.ends_with(')') || open + 2 == text.size())
        throw Error::at(path, fmt::format("has the pattern \"{}\", which is neither TOOL nor TOOL(ARGUMENT)", text));
    glob_ = text.substr(open + 1, text.size() - open - 2);
    if (glob_ == "*") glob_.reset();
}

std::string Pattern::for_call(const Offer& offer, const Json& arguments) {
    const std::string key = main_argument(offer);
    const Texts values = values_of(arguments, key);
    if (!is_command(key) || values.size() != 1 || values[0].empty()) return offer.full_name;
    return fmt::format("{}({})", offer.full_name, literal(values[0]));
}

std::optional<Pattern::Target> Pattern::target_in(const Offer& offer) const {
    const std::string& glob = glob_.value();
    const std::size_t end = glob.find_first_of("= /*?[");
    const bool has_key = end != std::string::npos && glob[end] == '=';
    if (has_key && offer.tool.parameters.value("properties", Json::object()).contains(glob.substr(0, end)))
        return Target{glob.substr(0, end), glob.substr(end + 1)};
    // A command may begin with NAME=VALUE.
    const std::string key = main_argument(offer);
    return key.empty() || (has_key && !is_command(key)) ? std::nullopt : std::optional(Target{key, glob});
}

bool Pattern::may_allow(const Offer& offer) const { return offer.is_named_by(tool_) && (!glob_ || target_in(offer)); }
bool Pattern::may_deny(const Offer& offer) const { return offer.is_covered_by(tool_) && (!glob_ || target_in(offer)); }

bool Pattern::denies(const Offer& offer, const Json& arguments) const {
    if (!may_deny(offer) || !glob_) return may_deny(offer);
    const Target target = target_in(offer).value();
    const auto normal = [](const std::string& path) { return std::filesystem::path(path).lexically_normal().string(); };
    return std::ranges::any_of(values_of(arguments, target.key), [&](const std::string& value) {
        if (matches(target.glob, value)) return true;
        return is_command(target.key) ? holds_command(target.glob, value) : matches(normal(target.glob), normal(value));
    });
}

bool Pattern::allow(const std::vector<Pattern>& patterns, const Offer& offer, const Json& arguments) {
    std::map<std::string, Texts> globs;  // by argument
    for (const Pattern& pattern : patterns) {
        if (!pattern.may_allow(offer)) continue;
        if (!pattern.glob_) return true;
        const Target target = pattern.target_in(offer).value();
        globs[target.key].push_back(target.glob);
    }
    return std::ranges::any_of(globs, [&](const auto& entry) {
        const Texts values = values_of(arguments, entry.first);
        const auto is_allowed = [&](const std::string& value) {
            return allows_value(entry.second, entry.first, value);
        };
        return !values.empty() && std::ranges::all_of(values, is_allowed);
    });
}

std::vector<std::string_view> split_patterns(std::string_view list) {
    std::vector<std::string_view> pieces;
    std::size_t begin = 0;
    for (std::size_t at = 0, depth = 0; at < list.size(); ++at) {
        if (list[at] == '(') ++depth;
        if (list[at] == ')' && depth > 0) --depth;
        if (list[at] != ',' || depth > 0) continue;
        pieces.push_back(list.substr(begin, at - begin));
        begin = at + 1;
    }
    pieces.push_back(list.substr(begin));
    return pieces;
}

}  // namespace surefoot::agent
