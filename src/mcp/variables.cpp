#include "mcp/variables.h"

#include <filesystem>
#include <optional>

#include <fmt/core.h>

#include "base/error.h"
#include "base/text.h"

namespace surefoot::mcp {
namespace {

bool is_variable_name(std::string_view name) {
    return !name.empty() && !is_digit(name[0]) &&
           lower_case(name).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string::npos;
}

// Nothing for what is not ours to expand, such as a shell script's ${1} or ${file%.txt}.
std::optional<std::string> value_of(std::string_view inside, const Environment& variables,
                                    std::vector<std::string>& used) {
    if (inside == "workspaceFolder") return std::filesystem::current_path();
    if (inside.starts_with("input:")) {
        throw Error(
            ErrorCode::InvalidInput,
            fmt::format("${{{}}} asks an editor for a value; use an environment variable, as in ${{NAME}}", inside));
    }
    if (inside.starts_with("env:") && !inside.starts_with("env:-")) inside.remove_prefix(4);
    const std::size_t dash = inside.find(":-");
    const std::string name(inside == "userHome" ? "HOME" : inside.substr(0, dash));
    if (!is_variable_name(name)) return std::nullopt;

    const auto found = variables.find(name);
    if (dash != std::string_view::npos && (found == variables.end() || found->second.empty())) {
        return std::string(inside.substr(dash + 2));
    }
    if (found == variables.end()) {
        throw Error(
            ErrorCode::InvalidInput,
            fmt::format("the variable {0} is not set; set it, or give a default as in ${{{0}:-default}}", name));
    }
    return used.emplace_back(found->second);
}

}  // namespace

std::string expand_variables(std::string_view text, const Environment& variables, std::vector<std::string>& used) {
    std::string out;
    for (std::size_t start = 0; (start = text.find("${")) != std::string_view::npos;) {
        const std::size_t end = text.find('}', start);
        if (end == std::string_view::npos) break;
        const std::string_view whole = text.substr(start, end + 1 - start);
        if (start > 0 && text[start - 1] == '$') {
            out.append(text.substr(0, start - 1)).append(whole);
        } else {
            out += text.substr(0, start);
            out += value_of(whole.substr(2, whole.size() - 3), variables, used).value_or(std::string(whole));
        }
        text.remove_prefix(end + 1);
    }
    return out.append(text);
}

}  // namespace surefoot::mcp
