// A service whose model recites a given reply, and small templates in the manner of several model families.
#pragma once

#include <mutex>
#include <string>

#include "base/json.h"
#include "protocol/openai_exchange.h"
#include "support/scripted_decoder.h"
#include "support/toy_vocabulary.h"

namespace surefoot::testing {

using openai::Endpoint;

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

// The fields are added to a request with the message "Hi".
inline ChatRequest chat_request(const Json& fields) {
    Json body = json(R"({"messages": [{"role": "user", "content": "Hi"}]})");
    body.update(fields);
    openai::ResponseOptions unused;
    return openai::read_chat(body, openai::defaults_for(Endpoint::Chat), unused);
}

inline Request compiled(const Json& fields, const std::string& chat_template = "") {
    return RequestCompiler(chat_vocabulary(), {chat_template}, 4096).compile(chat_request(fields)).requests.at(0);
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
        return start(reply, fields, endpoint).response();
    }

    std::vector<Json> stream(const std::string& reply, Json fields, Endpoint endpoint = Endpoint::Chat) {
        fields["stream"] = true;
        openai::JsonExchange exchange = start(reply, fields, endpoint);
        std::vector<Json> chunks;
        while (std::optional<std::vector<Json>> more = exchange.next()) {
            for (Json& chunk : *more) chunks.push_back(std::move(chunk));
        }
        return chunks;
    }

private:
    openai::JsonExchange start(const std::string& reply, const Json& fields, Endpoint endpoint) {
        {
            const std::scoped_lock lock(mutex_);
            reply_ = reply;
        }
        Json body{{"temperature", 0}, {"max_tokens", 400}};
        if (endpoint == Endpoint::Chat) body["messages"] = json(R"([{"role": "user", "content": "Hi"}])");
        body.update(fields);
        return openai::start(*service_, endpoint, body);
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
