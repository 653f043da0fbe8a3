// The Responses API in front of an Actor.
#pragma once

#include <string>
#include <vector>

#include "base/text.h"
#include "base/text_file.h"
#include "chat/actor.h"
#include "chat/harness.h"
#include "protocol/responses_request.h"

namespace surefoot::testing {

class ResponsesApi {
public:
    explicit ResponsesApi(const std::string& chat_template = "hermes",
                          const std::vector<std::string>& markers = {"<tool_call>", "</tool_call>", "<think>",
                                                                     "</think>"})
        : actor_(read_text_file(SUREFOOT_TEST_TEMPLATES "/" + chat_template + ".jinja"),
                 {{"<|im_end|>"}, {}, markers}) {}

    // The fields are added to a greedy request with the input "Hi". In `reply`, each marker is its token.
    WireExchange begin(const Json& fields, const std::string& reply = "") {
        Json body{{"input", "Hi"}, {"temperature", 0}, {"max_output_tokens", 300}};
        body.update(fields);
        const auto start = [&](Service& service) { return responses::start(service, body, store, {}, {}, &unknown); };
        return actor_.begin(start, actor_.signed_text(reply));
    }

    Json ask(const Json& fields, const std::string& reply = "") {
        WireExchange started = begin(fields, reply);
        return started.writer->whole(started.exchange.wait());
    }

    std::vector<Json> stream(Json fields, const std::string& reply = "") {
        fields["stream"] = true;
        auto [exchange, writer, streams] = begin(fields, reply);
        std::string text = writer->opening();
        try {
            while (const std::optional<ReplyEvents> events = exchange.next())
                text += writer->events(*events, exchange.reply());
            text += writer->closing(exchange.reply());
        } catch (const Error& error) {
            text += writer->failure(error, exchange.reply());
        }
        std::vector<Json> events;
        for (const std::string_view line : split(text, '\n')) {
            if (line.starts_with("data: ")) events.push_back(parse_json(line.substr(6), "an event"));
        }
        return events;
    }

    // What the model is given.
    std::string prompt(const Json& fields) {
        ask(fields);
        return actor_.last_prompt();
    }

    responses::Store store;
    UnknownFields unknown{.strict = false};

private:
    Actor actor_;
};

// The deltas of one type, joined.
inline std::string deltas_in(const std::vector<Json>& events, const std::string& type) {
    std::string text;
    for (const Json& event : events) text += event["type"] == type + ".delta" ? event["delta"].get<std::string>() : "";
    return text;
}

}  // namespace surefoot::testing
