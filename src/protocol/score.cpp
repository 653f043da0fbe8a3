#include "protocol/score.h"

#include "base/json.h"
#include "base/limits.h"
#include "base/utf8.h"
#include "protocol/openai_messages.h"
#include "protocol/options.h"

namespace surefoot {

ScoreRequest read_score_request(Fields& body, const GenerationOptions& defaults) {
    GenerationOptions options{.adapter = defaults.adapter};
    read_adapter(body, options);
    ScoreRequest request{body.text("text"), ChatRequest{.messages = openai::read_messages(body), .options = options},
                         body.texts("choices", limits::choices)};
    const std::optional<std::string> prompt = body.text("prompt");
    if (prompt) request.before = CompletionRequest{{*prompt}, options};
    body.ignore({"model"});
    body.refuse_others();
    const int inputs = (request.text ? 1 : 0) + (prompt ? 1 : 0) + (body.find("messages") != nullptr ? 1 : 0);
    if (inputs != 1 || request.text.has_value() == (body.find("choices") != nullptr))
        throw Error(ErrorCode::InvalidInput, "give either text, or choices with one of messages and prompt");
    return request;
}

Json score_response(Service& service, const ScoreRequest& request, const ScoreObserver& observer) {
    Json response{{"model", service.name()}};
    if (!request.text) {
        for (const auto& [choice, logprob, probability] :
             score_choices(service, request.before, request.choices, observer))
            response["choices"].push_back({{"choice", choice}, {"logprob", logprob}, {"probability", probability}});
        return response;
    }
    const TextScore score =
        score_text(service, *request.text,
                   std::visit([](const auto& before) { return before.options; }, request.before), observer);
    response.update({{"logprob", score.logprob()}, {"perplexity", score.perplexity()}});
    for (const Generated& token : score.tokens) {
        response["tokens"].push_back({{"id", token.token},
                                      {"token", to_valid_utf8(service.engine().vocabulary()->piece(token.token))},
                                      {"logprob", token.logprob}});
    }
    return response;
}

}  // namespace surefoot
