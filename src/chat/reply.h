// Turns the engine's updates into OpenAI's responses: a stream of chunks, or one object.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/json_fwd.h"
#include "chat/query.h"
#include "engine/update.h"

namespace surefoot {

class Reply {
public:
    Reply(ReplyShape shape, std::string model, std::shared_ptr<const Vocabulary> vocabulary);

    // Takes in an update, and returns the chunks to send for it if the request streams. Throws the update's error.
    std::vector<Json> add(const Update& update);
    // The whole response, once every choice has finished.
    Json whole() const;

    const ReplyShape& shape() const { return shape_; }
    // Of all the choices together.
    const Timings& timings() const { return timings_; }
    bool complete() const;

private:
    struct Choice {
        std::string reasoning;
        std::string text;
        std::vector<Generated> tokens;
        std::optional<Finish> finish;

        bool begun = false;
        std::size_t content_sent = 0;
        std::vector<std::size_t> arguments_sent;
        std::size_t token_bytes_sent = 0;
    };

    std::vector<Json> chat_deltas(const Update& update);
    Json message_of(std::size_t index) const;
    Json finish_reason(const Choice& choice) const;
    Json logprobs_of(const std::vector<Generated>& tokens, std::size_t offset) const;
    Json envelope(bool chunk, Json choices) const;
    Json usage() const;
    std::string call_id(std::size_t choice, std::size_t call) const;

    ReplyShape shape_;
    std::string model_;
    std::shared_ptr<const Vocabulary> vocabulary_;
    std::uint64_t id_;
    std::int64_t created_;
    std::vector<Choice> choices_;
    Timings timings_;
    std::size_t prompt_tokens_ = 0;
    std::size_t cached_tokens_ = 0;
};

// {"message", "type", "param", "code"}, as it stands under "error" in OpenAI's responses.
Json error_json(const Error& error);

}  // namespace surefoot
