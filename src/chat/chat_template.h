// A model's chat template, with what trial renderings show about it: which roles it can place, and the format of the
// model's replies. Immutable, and safe to share between threads.
#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>

#include "base/json_fwd.h"
#include "chat/format/analysis.h"
#include "chat/renderer.h"
#include "chat/thinking.h"
#include "chat/tools.h"
#include "constraint/guide.h"
#include "model/vocabulary.h"

namespace surefoot {

class ChatTemplate {
public:
    // An empty source gives ChatML if the vocabulary has its markers, and a plain transcript otherwise. Throws
    // InvalidInput for a source that is not Jinja.
    ChatTemplate(const std::string& source, std::shared_ptr<const Vocabulary> vocabulary);

    const format::ReplyFormat& reply_format() const { return analysis_.format; }
    // The model's vocabulary, in which every marker of this template is a control token. It is the model's own object
    // where they all are.
    const std::shared_ptr<const Vocabulary>& vocabulary() const { return vocabulary_; }

    // For people. The name of the tool format is "generic" where no native one fits.
    const std::string& tool_format() const { return analysis_.format.name; }
    std::string sample_call() const;
    // Whether the template mentions tools, even in a way that is not understood.
    bool knows_tools() const { return knows_tools_; }

    // The prompt for encode_markup() with vocabulary(). `messages` come from history_of(), and `variables` go to the
    // template. It logs a warning the first time that the template's own way with tools cannot be used.
    std::string render(const Json& messages, const Tools& tools, const Json& variables) const;

    // The state in which generation starts. Where thinking is off and the template has no switch for that, it appends
    // an empty thought to the prompt.
    std::optional<Reasoning> begin_thinking(const Thinking& thinking, std::string& prompt) const;

    // The length of the prompt up to its last control token before a thought. What follows opens the assistant's turn,
    // which the next request may spell otherwise. Zero if unknown.
    std::size_t stable_length(TokenSpan prompt) const;

private:
    // Which parts of a conversation the template is given as such. surefoot writes the others as text.
    struct Native {
        bool tools = false;
        bool calls = false;
        bool results = false;
    };

    Json fit(Json messages, const Json& tools, Native native) const;
    std::string try_roles(const Json& messages, const Json& tools, const Json& variables) const;
    std::string with_turn_opened(std::string prompt, const Json& messages) const;
    void warn_once(const std::string& message) const;

    Renderer renderer_;
    format::Analysis analysis_;
    std::shared_ptr<const Vocabulary> vocabulary_;
    bool knows_tools_;
    mutable std::atomic_flag warned_;
};

}  // namespace surefoot
