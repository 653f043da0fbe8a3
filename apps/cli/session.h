// From flags to a loaded model and to the body of a request.
#pragma once

#include <cstddef>
#include <memory>

#include "base/json_fwd.h"
#include "chat/service.h"
#include "cli/flags.h"

namespace surefoot::cli {

// Pulls the models if need be.
std::unique_ptr<Service> open_service(const ModelFlags& flags, std::size_t spare_slots);

// The fields that the flags stand for. It reads the files that they name.
Json body_of(const RequestFlags& flags);

// The same for one prompt at a time, where the defaults are greedy decoding and a limit on the answer's length.
Json interactive_body_of(const RequestFlags& flags);

// Starts a request whose body came from the flags. An error names the flag, not the field.
Exchange start(Service& service, Endpoint endpoint, const Json& body, const RequestFlags& flags,
               const Hooks& hooks = {});

}  // namespace surefoot::cli
