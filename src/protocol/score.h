// Scoring as JSON, for the server's route, the libraries and `score --json`. docs/scoring.md has the shapes.
#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/fields.h"
#include "service/score.h"

namespace surefoot {

// Either a text, or choices and what they follow.
struct ScoreRequest {
    std::optional<std::string> text;
    std::variant<ChatRequest, CompletionRequest> before;  // its options hold for the text too
    std::vector<std::string> choices;
};

// Of the defaults, only the adapter counts.
ScoreRequest read_score_request(Fields& body, const GenerationOptions& defaults = {});

// Waits for the scores.
Json score_response(Service& service, const ScoreRequest& request, const ScoreObserver& observer = {});

}  // namespace surefoot
