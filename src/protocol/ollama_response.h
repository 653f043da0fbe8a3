// A reply as Ollama's response or its stream of JSON lines, and an error as Ollama's error.
#pragma once

#include <ctime>
#include <memory>
#include <string>
#include <string_view>

#include "base/stopwatch.h"
#include "model/vocabulary.h"
#include "protocol/ollama_request.h"
#include "protocol/reply_writer.h"

namespace surefoot::ollama {

// What the response needs to know of its request.
struct ResponseShape {
    Endpoint endpoint = Endpoint::Chat;
    std::string model;
    Stopwatch since_arrival;
    double load_ms = 0;
    std::shared_ptr<const Vocabulary> vocabulary;  // null unless log-probabilities are wanted
};

std::unique_ptr<ReplyWriter> line_writer(ResponseShape shape);

// For a request that has nothing to answer.
Json empty_response(const ResponseShape& shape, std::string_view done_reason);

Json error_json(const Error& error);

// As in "2026-01-31T12:00:00Z".
std::string rfc3339(std::time_t time);

}  // namespace surefoot::ollama
