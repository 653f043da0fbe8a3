// Short ways to build a request and to collect its answer.
#pragma once

#include <memory>
#include <string>

#include "base/json.h"
#include "engine/engine.h"
#include "support/scripted_decoder.h"
#include "support/toy_vocabulary.h"

namespace surefoot::testing {

struct Answer {
    std::string reasoning;
    std::string text;
    std::vector<std::string> chunks;
    Tokens tokens;
    Update last;
};

inline Answer collect(Ticket& ticket) {
    Answer answer;
    while (std::optional<Update> update = ticket.next()) {
        answer.reasoning += update->reasoning;
        answer.text += update->text;
        if (!update->text.empty()) answer.chunks.push_back(update->text);
        for (const Generated& token : update->tokens) answer.tokens.push_back(token.token);
        answer.last = std::move(*update);
    }
    return answer;
}

inline Answer ask(Engine& engine, const Request& request, const Hooks& hooks = {}) {
    Ticket ticket = engine.submit({request}, hooks);
    return collect(ticket);
}

inline const std::shared_ptr<const Vocabulary>& toy() {
    static const auto vocabulary = toy_vocabulary({"</th", "ink>", "ink>{"});
    return vocabulary;
}

inline Request request_for(const std::string& message, std::size_t max_tokens = 200) {
    return {.prompt = {toy()->encode(message + "\nassistant\n")}, .max_tokens = max_tokens};
}

inline Request with_lark(Request request, const std::string& lark) {
    static const GrammarCompiler compiler(toy());
    request.grammar = std::make_shared<const Matcher>(compiler.compile(lark));
    return request;
}

inline Request with_schema(Request request, const char* text) {
    const Schema schema(parse_json(text, "the schema"));
    request.check = [schema](std::string_view answer) { return schema.check(answer); };
    return with_lark(std::move(request), "start: " + schema.lark());
}

inline Engine engine_for(Script script, EngineOptions options = {}, Decoder::Shape shape = ScriptedDecoder::roomy) {
    return {std::make_unique<ScriptedDecoder>(toy(), std::move(script), shape), std::move(options)};
}

// Guesses with a function of the sequence so far, which it calls once for each branch that it asks for.
class FunctionDrafter final : public Drafter {
public:
    using Function = std::function<Token(TokenSpan)>;
    FunctionDrafter(Function function, std::size_t branches) : function_(std::move(function)), branches_(branches) {}

    // Fresh evidence each time keeps the planner from learning how bad it is.
    void guess(const Situation& situation, std::vector<Guess>& guesses) override {
        const double prior = branches_ == 1 ? 5 : 1 / static_cast<double>(branches_);
        for (std::size_t i = 0; i < branches_; ++i)
            guesses.push_back({function_(situation.tokens), Origin::History, ++guesses_, prior});
    }

private:
    Function function_;
    std::size_t branches_;
    std::uint64_t guesses_ = 0;
};

inline DrafterFactory drafting_with(const FunctionDrafter::Function& function, std::size_t branches = 1) {
    return [=] { return std::make_unique<FunctionDrafter>(function, branches); };
}

// A drafter that knows what the script likes best.
inline DrafterFactory oracle_of(const Script& script) {
    return drafting_with([script](TokenSpan tokens) {
        std::vector<float> logits(toy()->size());
        script(tokens, logits);
        return Sampler{}.select(logits, 0);
    });
}

}  // namespace surefoot::testing
