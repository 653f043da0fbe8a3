// Tokens that a caller extends by hand: appended, generated one at a time, or cut back. It has a cache of its own,
// which grows with it, and runs the step on the calling thread. A call that throws leaves its tokens as they were.
//
// An output is a run of tokens generated since an append or a change of options. Each is one Sequence, whose prompt is
// everything before it.
#pragma once

#include <chrono>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/sequence.h"
#include "model/context.h"

namespace surefoot {

// With the options, all that decides how such a sequence goes on.
struct History {
    struct Output {
        std::size_t begin = 0;
        std::size_t end = 0;
    };

    Tokens tokens;
    std::vector<Output> earlier;  // the outputs under the present options, but for the newest
    std::size_t begin = 0;        // of the newest, which may be empty
};

class ManualSequence {
public:
    // `options` is a request without a prompt. Nothing is allocated until a token is computed.
    ManualSequence(std::shared_ptr<const Model> model, std::size_t context_length, int threads, CacheType cache_type,
                   Request options);

    const History& history() const { return history_; }
    const Request& options() const { return options_; }

    void set_options(Request options);
    // Throws InvalidInput for a foreign token, and ContextOverflow if no room would be left.
    void append(TokenSpan tokens);
    void truncate(std::size_t length);

    // Computes all but the last token, whose logits the next step needs. Returns false if the deadline passes first,
    // but only after some progress.
    bool prefill(std::optional<std::chrono::steady_clock::time_point> deadline = {});
    // It never takes tokens back, so an answer that the validator refuses throws InvalidAnswer.
    Token generate(const LogitsProcessor& processor);

    // Of the newest output.
    std::optional<Finish> finish();
    std::string_view answer();

    // A cache fits only a sequence of the same model that gives the same text here.
    std::string cache_format() const;
    // After a prefill.
    std::string save_cache();
    // Throws InvalidInput for a history that these options cannot have made, and ContextOverflow.
    void restore(History history);
    // After restore(). Returns false if the cache does not fit; the tokens are then computed again when needed.
    bool load_cache(std::string_view cache);

private:
    Sequence& output();
    Context& context();

    std::shared_ptr<const Model> model_;
    std::size_t context_length_;
    std::size_t least_cells_;
    int threads_;
    CacheType cache_type_;
    Request options_;
    History history_;

    // Both follow from the above, and are made when needed.
    std::optional<Sequence> output_;
    std::unique_ptr<Context> context_;
};

}  // namespace surefoot
