// A prompt from the command line, from standard input, or from both.
#pragma once

#include <optional>
#include <string>

#include "cli/flags.h"

namespace surefoot::cli {

// Whether standard input can be read, or has ended, within this time.
bool input_within(int milliseconds);

// Standard input for "-" or for no argument. Otherwise the argument, after any text that is piped in.
std::string read_prompt(const std::optional<std::string>& argument, const RequestFlags& flags);

}  // namespace surefoot::cli
