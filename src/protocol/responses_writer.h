// A reply as a response of OpenAI's Responses API: its items, and the events that build them.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "model/vocabulary.h"
#include "protocol/reply_writer.h"
#include "protocol/responses_store.h"
#include "protocol/responses_tools.h"

namespace surefoot::responses {

// What the response needs to know of its request.
struct WriterTerms {
    Json settings;  // the fields that it repeats
    std::map<std::string, ToolName> tools;
    bool logprobs = false;
    Store* store = nullptr;  // gets the response, before the client hears that it has ended; may be null
    Messages input;
};

std::unique_ptr<ReplyWriter> make_writer(WriterTerms terms, std::shared_ptr<const Vocabulary> vocabulary);

// A whole stream for a request that was refused.
std::string refusal_as_stream(const Error& error);

}  // namespace surefoot::responses
