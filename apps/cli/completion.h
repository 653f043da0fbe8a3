// Completes a command line for the shell scripts in completions/, from the parser's own definitions.
#pragma once

#include <string>
#include <vector>

namespace CLI {
class App;
}

namespace surefoot::cli {

// `words` are those after the program's name, and the last is the one being typed. Prints each candidate on a line,
// with a tab and its description. Returns 1 where the shell should complete a file name instead, and otherwise 0.
int complete(const CLI::App& program, std::vector<std::string> words);

}  // namespace surefoot::cli
