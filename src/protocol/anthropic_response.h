// A reply as Anthropic's message or its stream of events, and an error as Anthropic's error.
#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "protocol/anthropic_request.h"
#include "protocol/reply_writer.h"

namespace surefoot::anthropic {

std::unique_ptr<ReplyWriter> message_writer(std::string model, std::size_t prompt_tokens, ResponseOptions options);

// The whole body of a response with this status.
Json error_json(int status, const Error& error);

}  // namespace surefoot::anthropic
