// From flags to a loaded model and to the body of a request.
#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/json_fwd.h"
#include "chat/service.h"
#include "cli/flags.h"

namespace surefoot::cli {

// Pulls the models if need be.
std::unique_ptr<Service> open_service(const ModelFlags& flags, std::size_t spare_slots);

// The argument itself, or standard input for "-" or for none.
std::string read_prompt(const std::optional<std::string>& argument, const RequestFlags& flags);

Json numbers_of(const std::vector<RequestFlag>& numbers);

// The fields that the flags stand for. It reads the files that they name.
Json body_of(const RequestFlags& flags);

// The same for one prompt at a time, where the defaults are greedy decoding and a limit on the answer's length.
Json interactive_body_of(const RequestFlags& flags);

// Starts a request whose body came from the flags. An error names the flag, not the field.
Exchange start(Service& service, Endpoint endpoint, const Json& body, const RequestFlags& flags,
               const Hooks& hooks = {});

// The error in the user's words: `names` gives the flag or the file that each field came from.
Error with_flag_names(const Error& error, const std::map<std::string, std::string>& names);

}  // namespace surefoot::cli
