// From flags to a loaded model and to a request.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/json_fwd.h"
#include "cli/flags.h"
#include "service/open.h"

namespace surefoot::cli {

ServiceOptions service_options_of(const ModelFlags& flags);
// Pulls the models if need be.
std::unique_ptr<Service> open_service(const ModelFlags& flags, std::size_t spare_slots);

// The pieces of --choice.
std::vector<std::string> choices_of(std::string_view list);
double real_of(const std::string& flag, const std::string& text);
Number number_of(const std::string& flag, const std::string& text);
// In bytes, from text such as 6GB or 512MiB.
std::uint64_t size_of(const std::string& flag, const std::string& text);
LogitBias bias_of(const RequestFlags& flags);

// The options and the system message that the flags stand for, with greedy decoding and a limit on the answer's length
// as defaults. It reads the files that they name.
ChatRequest chat_request_of(const RequestFlags& flags);

// The `request` that chat_request_of() made of flags with --schema, as a body for a server's /v1/extract.
Json extraction_body_of(const RequestFlags& flags, const ChatRequest& request);

// The user's turn: the images in these files, and then the text.
Message user_message(const std::vector<std::string>& images, const std::string& text);

// The same as chat_request_of(), for an answer that is shown as it comes.
ChatRequest interactive_request_of(const RequestFlags& flags);

}  // namespace surefoot::cli
