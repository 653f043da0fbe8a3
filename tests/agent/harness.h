// An agent on a model that recites given replies, with tools that note their calls.
#pragma once

#include <gmock/gmock.h>

#include <atomic>
#include <map>
#include <string>
#include <vector>

#include "agent/agent.h"
#include "base/text.h"
#include "chat/harness.h"
#include "support/expect_error.h"
#include "support/scratch_folder.h"

namespace surefoot::testing {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using Texts = std::vector<std::string>;

inline std::string call(const std::string& name, const std::string& arguments = "{}") {
    return R"(<tool_call>{"name": ")" + name + R"(", "arguments": )" + arguments + "}</tool_call>";
}

inline std::string note(const std::string& text) { return call("note", R"({"text": ")" + text + R"("})"); }

class AgentTest : public ::testing::Test {
protected:
    AgentTest() {
        for (const char* name : {"XDG_CONFIG_HOME", "XDG_DATA_HOME"}) setenv(name, home_.path().c_str(), 1);
    }

    // Each new prompt gets the next of `replies`, and the last one for ever. A request for a summary gets "SUMMARY".
    void script(Texts replies, std::size_t context = 4096, const std::string& chat_template = "") {
        const auto reply_to = [replies = std::move(replies), next = std::size_t{0}](const std::string& prompt) mutable {
            return contains(prompt, "Summarise") ? "SUMMARY" : replies[std::min(next++, replies.size() - 1)];
        };
        respond(reply_to, context, chat_template);
    }

    void respond(std::function<std::string(const std::string&)> reply_to, std::size_t context = 4096,
                 const std::string& chat_template = "") {
        service_.reset();
        prompts_.clear();
        reply_to_ = std::move(reply_to);
        const auto logits_of = [this](TokenSpan sequence, std::span<float> logits) {
            constexpr std::string_view marker = "<|im_start|>assistant\n";
            const std::string all = chat_vocabulary()->decode(sequence);
            const std::string prompt = all.substr(0, all.rfind(marker));
            if (contains(prompt, "Request: N/A")) return noise(1)(sequence, logits);  // a router's prior
            if (prompts_.empty() || prompts_.back() != prompt) {
                prompts_.push_back(prompt);
                last_tokens_.assign(sequence.begin(), sequence.end());
                reply_ = reply_to_(prompt);
            }
            recite(chat_vocabulary(), reply_, std::string(marker))(sequence, logits);
        };
        Decoder::Shape shape = ScriptedDecoder::roomy;
        shape.length = context;
        auto decoder = std::make_unique<ScriptedDecoder>(chat_vocabulary(), logits_of, shape);
        service_ = std::make_unique<Service>(std::make_unique<Engine>(std::move(decoder), EngineOptions{}), "bot",
                                             TemplateSources{chat_template});
    }

    std::string store_file() const { return folder_.path() / "store.db"; }

    // The agent has the tool `note`, which gives `result_` or else echoes its text.
    void start(const std::string& options = "{}", bool with_note = true) {
        agent_.reset();
        Json given = json(options);
        given["store"] = store_file();
        if (!given.contains("resume") && !given.contains("workspace")) given["workspace"] = folder_.path().string();
        agent_ = std::make_unique<agent::Agent>(agent::read_options(given));
        agent_->set_hook([this](const Json& event) {
            events_.push_back(event);
            const auto answer = answers_.find(event["event"]);
            return answer != answers_.end() ? answer->second(event) : Json();
        });
        const auto run = [this](const Json& arguments, const agent::Cancelled& /*cancelled*/) {
            noted_.push_back(arguments["text"]);
            return result_ ? result_(noted_.back()) : agent::Result{"noted " + noted_.back()};
        };
        if (!with_note) return;
        agent_->add_tool(
            {"note", "", json(R"({"properties": {"text": {"type": "string"}}, "required": ["text"]})"), run});
    }

    Json run(const std::optional<std::string>& task = "Work.") {
        if (!agent_) start();
        cancelled_ = false;
        return json_of(agent_->run(models_, task, [this] { return cancelled_.load(); }));
    }

    Json exported() const {
        const agent::Store store(store_file());
        return store.describe(store.find("last"));
    }

    // One field of each entry of a kind, in the latest conversation; every entry's for an empty kind.
    Texts recorded(const std::string& kind, const char* field) const {
        Texts values;
        const Json whole = exported();
        for (const Json& entry : whole["entries"]) {
            if ((kind.empty() || entry["kind"] == kind) && entry.contains(field))
                values.push_back(entry[field].is_string() ? entry[field].get<std::string>() : entry[field].dump());
        }
        return values;
    }

    void answer(const std::string& event, const std::string& text) {
        answers_[event] = [text](const Json& /*event*/) { return json(text); };
    }

    ScratchFolder folder_;
    ScratchFolder home_;
    Texts prompts_;
    Tokens last_tokens_;
    Texts noted_;
    std::vector<Json> events_;
    std::map<std::string, std::function<Json(const Json&)>> answers_;
    std::function<agent::Result(const std::string&)> result_;
    std::atomic<bool> cancelled_ = false;
    std::unique_ptr<agent::Agent> agent_;
    Texts models_asked_;
    const agent::Models models_ = [this](const std::string& name) {
        if (models_asked_.empty() || models_asked_.back() != name) models_asked_.push_back(name);
        return service_;
    };

private:
    std::function<std::string(const std::string&)> reply_to_;
    std::string reply_;
    std::shared_ptr<Service> service_;
};

}  // namespace surefoot::testing
