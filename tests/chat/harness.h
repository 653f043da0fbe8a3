// A service whose model recites a given reply, and small templates in the manner of several model families.
#pragma once

#include <mutex>
#include <string>

#include "base/json.h"
#include "chat/service.h"
#include "support/scripted_decoder.h"
#include "support/toy_vocabulary.h"

namespace surefoot::testing {

inline Json json(const std::string& text) { return parse_json(text, "a test's JSON"); }

inline const std::shared_ptr<const Vocabulary>& chat_vocabulary() {
    static const auto vocabulary =
        toy_vocabulary({"<tool_call>", "</tool_call>", "<think>", "</think>"}, {"[TOOL_CALLS]", "[ARGS]"});
    return vocabulary;
}

// ChatML that lists the tools, and writes a message's calls with `calls`.
inline std::string template_with(const std::string& calls, const std::string& opening = "") {
    return "{% if tools %}<|im_start|>system\n{{ tools | tojson }}<|im_end|>\n{% endif %}"
           "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}{% if m.tool_calls %}" +
           calls + "{% endif %}{{ '<|im_end|>\\n' }}{% endfor %}{{ '<|im_start|>assistant\\n' }}" + opening;
}

class Bot {
public:
    explicit Bot(const std::string& chat_template = "", const std::string& marker = "<|im_start|>assistant\n") {
        const auto script = [this, marker](TokenSpan sequence, std::span<float> logits) {
            const std::scoped_lock lock(mutex_);
            recite(chat_vocabulary(), reply_, marker)(sequence, logits);
        };
        auto decoder = std::make_unique<ScriptedDecoder>(chat_vocabulary(), script);
        service_ = std::make_unique<Service>(std::make_unique<Engine>(std::move(decoder), EngineOptions{.parallel = 2}),
                                             "bot", TemplateSources{chat_template});
    }

    // The fields are added to a greedy request with the message "Hi".
    Json ask(const std::string& reply, const Json& fields, Endpoint endpoint = Endpoint::Chat) {
        Exchange exchange = start(reply, fields, endpoint);
        exchange.wait();
        return exchange.reply.whole();
    }

    std::vector<Json> stream(const std::string& reply, Json fields, Endpoint endpoint = Endpoint::Chat) {
        fields["stream"] = true;
        Exchange exchange = start(reply, fields, endpoint);
        std::vector<Json> chunks;
        while (const std::optional<Update> update = exchange.ticket.next()) {
            for (Json& chunk : exchange.reply.add(*update)) chunks.push_back(std::move(chunk));
        }
        return chunks;
    }

private:
    Exchange start(const std::string& reply, const Json& fields, Endpoint endpoint) {
        {
            const std::scoped_lock lock(mutex_);
            reply_ = reply;
        }
        Json body{{"temperature", 0}, {"max_tokens", 400}};
        if (endpoint == Endpoint::Chat) body["messages"] = json(R"([{"role": "user", "content": "Hi"}])");
        body.update(fields);
        return service_->start(endpoint, body);
    }

    std::mutex mutex_;
    std::string reply_;
    std::unique_ptr<Service> service_;
};

// The message that a client would put together from a stream.
inline Json message_from(const std::vector<Json>& chunks) {
    Json message = Json::object();
    const auto append = [](Json& text, const Json& more) {
        text = (text.is_null() ? "" : text.get<std::string>()) + more.get<std::string>();
    };
    for (const Json& chunk : chunks) {
        if (chunk["choices"].empty()) continue;
        const Json& delta = chunk["choices"][0]["delta"];
        for (const char* field : {"content", "reasoning_content"}) {
            if (delta.contains(field) && !delta[field].is_null()) append(message[field], delta[field]);
        }
        for (const Json& part : delta.value("tool_calls", Json::array())) {
            Json& call = message["tool_calls"][part["index"].get<std::size_t>()];
            if (part.contains("id")) {
                call = part;
            } else {
                append(call["function"]["arguments"], part["function"]["arguments"]);
            }
        }
    }
    return message;
}

}  // namespace surefoot::testing
