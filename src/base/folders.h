// Where the user's files are, as the environment says. An unknown home is an empty path, never a relative one.
#pragma once

#include <filesystem>
#include <initializer_list>
#include <string>

namespace surefoot {

// The first of these environment variables that is set and not empty.
std::string first_of(std::initializer_list<const char*> variables, const std::string& otherwise = {});

// Expands "~/", which a .env file, a service's unit or a configuration file leaves to the program.
std::filesystem::path with_home(const std::string& path);

// The first of these variables, as a path with "~/" expanded.
std::filesystem::path path_from(std::initializer_list<const char*> variables, const std::filesystem::path& otherwise);

// Empty stays empty.
std::filesystem::path below(const std::filesystem::path& folder, const char* name);

// $XDG_CONFIG_HOME/surefoot and $XDG_DATA_HOME/surefoot, with their defaults. Neither needs to exist. A relative
// value is passed over, so that the working folder never decides what they hold.
std::filesystem::path config_folder();
std::filesystem::path data_folder();

}  // namespace surefoot
