// What --help says of each command beyond its options, and what is said to one that lacks a model.
#pragma once

#include <string>
#include <vector>

namespace surefoot::cli {

struct Usage {
    std::vector<std::string> common;    // the flags that are listed first
    std::vector<std::string> examples;  // without the program's name
};

// `path` is as in "changes accept", and empty for the program. An inner command has its parent's.
Usage usage_of(const std::string& path);

// Goes on from "COMMAND needs a MODEL".
std::string suggest_model(const std::string& command);

}  // namespace surefoot::cli
