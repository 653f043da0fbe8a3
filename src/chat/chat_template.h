// A model's chat template, with what trial renderings show about it: which roles it can place, how it writes a tool
// call, and whether the model thinks. Immutable, and safe to share between threads.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/json_fwd.h"
#include "chat/call_syntax.h"
#include "chat/jinja.h"
#include "chat/tools.h"
#include "constraint/guide.h"
#include "model/vocabulary.h"

namespace surefoot {

class ChatTemplate {
public:
    // An empty source gives ChatML if the vocabulary has its markers, and a plain transcript otherwise. Throws
    // InvalidInput for a source that is not Jinja.
    ChatTemplate(const std::string& source, std::shared_ptr<const Vocabulary> vocabulary);

    const CallSyntax& call_syntax() const { return *syntax_; }
    // The markers around this model's thoughts, if it has any.
    const std::optional<Reasoning>& reasoning() const { return reasoning_; }

    // The prompt for encode_markup(). `messages` come from history_of(), and `variables` go to the template.
    std::string render(const Json& messages, const Tools& tools, const Json& variables) const;

private:
    std::string run(const Json& messages, const Json& tools, const Json& variables) const;
    // Empty where run() throws.
    std::string try_out(const Json& messages, const Json& tools, const Json& variables) const;
    void find_call_syntax();

    std::shared_ptr<const Vocabulary> vocabulary_;
    Jinja jinja_;
    bool wants_parts_ = false;  // it shows content only as a list of typed parts
    bool shows_system_ = true;
    bool shows_late_system_ = true;
    const CallSyntax* syntax_ = &generic_syntax();
    std::optional<Reasoning> reasoning_;
};

}  // namespace surefoot
