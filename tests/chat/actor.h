// A service whose model writes given tokens wherever the mask lets it.
//
// In the texts that it takes and gives, `marker_sign` stands before each marker that is a token. Without the sign, the
// same bytes are spelled out.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "base/json.h"
#include "protocol/reply_writer.h"
#include "service/service.h"

namespace surefoot::testing {

inline constexpr char marker_sign = '\x01';

struct Markers {
    std::vector<std::string> ends;  // EOS first
    std::vector<std::string> controls;
    std::vector<std::string> user_defined;
};

struct Performance {
    std::string prompt;
    std::string written;  // without the end of the turn
    Json response;        // OpenAI's, which is the sum of the events even if the request streams
    std::size_t events = 0;

    const Json& message() const { return response["choices"][0]["message"]; }
};

class Actor {
public:
    Actor(const std::string& chat_template, const Markers& markers);

    const std::shared_ptr<const Vocabulary>& vocabulary() const { return vocabulary_; }
    // The text, with the sign before every spelling of a marker.
    std::string signed_text(std::string_view text) const;

    // `body` is an OpenAI request. Where the mask leads the model off `reply`, it goes on at the next place that fits.
    Performance perform(const Json& body, const std::string& reply);
    // The same for a request of any protocol.
    WireExchange begin(const std::function<WireExchange(Service&)>& start, const std::string& reply);
    // Without signs. The model must have been asked for a token since.
    std::string last_prompt();

private:
    std::string spelled(TokenSpan tokens) const;
    void score(TokenSpan sequence, std::span<float> logits);

    std::shared_ptr<const Vocabulary> vocabulary_;
    std::mutex mutex_;
    std::string reply_;
    std::size_t prompt_length_ = 0;
    Tokens prompt_;
    std::unique_ptr<Service> service_;
};

}  // namespace surefoot::testing
