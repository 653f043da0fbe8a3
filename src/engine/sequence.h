// The state of one generation: its tokens, its place in the constraint, and what has been let out.
//
// It knows nothing of batches or drafts, and takes one token at a time, which is why speculation cannot change an
// answer. It is a value: copy it to fork a generation, or move it to another thread.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "constraint/guide.h"
#include "engine/backtracker.h"
#include "engine/json_answer.h"
#include "engine/loop_detector.h"
#include "engine/request.h"
#include "engine/text_streamer.h"
#include "engine/update.h"
#include "sampling/logits_processor.h"

namespace surefoot {

// Throws InvalidInput, with this param, for a token that the model lacks.
void require_known(TokenSpan tokens, const Vocabulary& vocabulary, const std::string& param = {});

class Sequence {
public:
    // Throws ContextOverflow when the prompt leaves no room, and InvalidInput for an empty prompt or a foreign token.
    Sequence(std::shared_ptr<const Request> request, std::shared_ptr<const Vocabulary> vocabulary,
             std::size_t context_length);

    const Request& request() const { return *request_; }
    // The prompt, then the generated tokens.
    TokenSpan tokens() const { return tokens_; }
    const std::vector<Generated>& generated() const { return generated_; }
    // How many more tokens it may generate.
    std::size_t room() const { return limit_ - generated_.size(); }
    std::optional<Finish> finish() const { return finish_; }
    // How often the validator sent it back, and how often it went back for any reason.
    std::size_t retries() const { return retries_; }
    std::size_t backtracks() const { return backtracks_; }
    Guide& guide() { return guide_; }
    // The part of the answer that will not change, as bytes.
    std::string_view answer() const;

    // The index of the prompt's next token to score; the prompt's size if there is none.
    std::size_t unscored() const;
    // Takes the logits that precede that token.
    void score(std::span<const float> logits);
    // Those of its tokens that may come from a cache, and one more.
    TokenSpan reusable() const;
    // For a request with no room for an answer, once its prompt is scored.
    void end_unanswered() { cut_short(Cut::TokenLimit); }

    // Whether even a forced token needs its logits.
    bool needs_every_row(const LogitsProcessor& processor) const;

    // Runs the penalties, the bias, the processor and the constraint, and picks a token. It overwrites the logits.
    Generated select(std::span<float> logits, const LogitsProcessor& processor);

    // Adds a token and applies the end of the turn, the stop strings, the limit and the check for loops to it. If that
    // finishes an answer that the validator refuses, the sequence goes back to try again, or throws InvalidAnswer. It
    // also goes back from a repeated key and from a guess. A processor has seen the tokens already, so with one it
    // never goes back.
    void append(Generated token, const LogitsProcessor& processor);

    void cancel() { finish_ = finish_.value_or(Finish::Cancelled); }

    // What can be let out since the last call. Without Request::stream, that is nothing until the end.
    Update take_update();

private:
    bool needs_odds();
    std::optional<Token> null_token() const;
    Odds odds_at(std::span<float> raw, float total, Token picked);
    void push(Generated token);
    void go_back(std::size_t position);
    void follow_json(bool may_backtrack);
    bool meets_stop_string(bool finished);
    void conclude(bool may_retry);
    void cut_short(Cut reason);
    bool backtrack(std::size_t begin, std::size_t end);
    std::size_t streamable() const;

    std::shared_ptr<const Request> request_;
    std::shared_ptr<const Vocabulary> vocabulary_;
    std::size_t limit_ = 0;
    Tokens tokens_;
    std::vector<Generated> generated_;
    std::vector<Generated> scores_;
    bool scores_sent_ = false;
    Guide guide_;
    Backtracker backtracker_;
    std::size_t retries_ = 0;
    std::size_t backtracks_ = 0;
    std::size_t repeated_keys_ = 0;
    LoopDetector loops_;
    std::optional<Finish> finish_;
    std::optional<Cut> cut_reason_;

    JsonAnswer json_;
    std::optional<std::size_t> null_at_;  // the position where the value being written could have been null
    std::optional<std::string> closed_;   // the answer, cut short and closed

    std::size_t searched_ = 0;                  // bytes of the answer that hold no stop string
    std::size_t cut_ = std::string_view::npos;  // where one starts
    // Bytes of the answer that a stream may have shown. It grows with each token, not each step, so that what can still
    // be retried does not depend on the drafts.
    std::size_t exposed_ = 0;
    TextStreamer reasoning_;
    TextStreamer answer_;
    std::size_t tokens_sent_ = 0;
    std::size_t spelled_sent_ = 0;  // of the guide's answer tokens, and their bytes
    std::size_t spelled_bytes_ = 0;
};

}  // namespace surefoot
