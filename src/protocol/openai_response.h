// Events as OpenAI's chunks, a whole reply as its response, and an error as its error.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "base/json_fwd.h"
#include "base/utf8.h"
#include "chat/reply.h"
#include "model/vocabulary.h"
#include "protocol/openai_request.h"

namespace surefoot::openai {

// What the response needs to know of its request.
struct ResponseShape {
    Endpoint endpoint = Endpoint::Chat;
    std::string model;
    ResponseOptions wanted;
    bool logprobs = false;
    bool may_call = false;
    std::vector<std::string> echoes;  // for each choice, the text that it starts with
};

class ResponseWriter {
public:
    ResponseWriter(ResponseShape shape, std::shared_ptr<const Vocabulary> vocabulary);

    // For the events of one step, which `reply` has taken in.
    std::vector<Json> chunks(const ReplyEvents& events, const Reply& reply);
    Json whole(const Reply& reply) const;

private:
    struct Sent {
        bool begun = false;
        std::size_t token_bytes = 0;
        Utf8Stream traced;
    };

    std::vector<Json> chat_deltas(const ReplyEvents& events, bool begun) const;
    // An echoed prompt comes first. `offset` moves past the tokens.
    Json logprobs_of(const TokensDelta& tokens, const std::string& echo, std::size_t& offset) const;
    Json envelope(bool chunk, Json choices) const;

    ResponseShape shape_;
    std::shared_ptr<const Vocabulary> vocabulary_;
    std::uint64_t id_;
    std::int64_t created_;
    std::vector<Sent> sent_;
};

// The parts that the Responses API has too.
Json logprob_json(const Generated& token, const Vocabulary& vocabulary);
Json timings_json(const Timings& timings);
// `cut_reason` and `fields`, where the choice has them.
void add_finish_details(Json& entry, const Reply::Choice& choice);

// {"message", "type", "param", "code"}, as it stands under "error" in OpenAI's responses.
Json error_json(const Error& error);

}  // namespace surefoot::openai
