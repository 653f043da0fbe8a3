#include "chat/continuation.h"

#include <string_view>

#include "base/error.h"

namespace surefoot {
namespace {

constexpr const char* continuation_path = "continue_final_message";
// Letters pass any filter of a template unchanged, and keep it from trimming the blanks before them.
constexpr std::string_view continuation_mark = "SurefootContinuesHere";

Error refusal_beside(const std::string& other) {
    return {ErrorCode::Unsupported, mention(continuation_path) + " cannot be combined with " + mention(other),
            continuation_path};
}

}  // namespace

void mark_continuation(const ChatRequest& request, Json& history) {
    Json& last = history.back();
    if (last["role"] != "assistant") throw Error::at(continuation_path, "needs the last message to be the assistant's");
    if (last.contains("tool_calls"))
        throw Error::at(continuation_path, "cannot continue a message with calls", ErrorCode::Unsupported);
    // A grammar would start afresh in the middle of the text.
    if (request.options.constraint) throw refusal_beside(request.options.constraint->path);
    if (request.tool_choice.mode == ToolChoice::Mode::Required) throw refusal_beside("tool_choice");
    last["content"].get_ref<std::string&>() += continuation_mark;
}

void cut_at_continuation(std::string& prompt) {
    const std::size_t mark = prompt.rfind(continuation_mark);
    if (mark == std::string::npos) {
        throw Error::at(continuation_path, "cannot be used: the chat template does not show the last message",
                        ErrorCode::Unsupported);
    }
    prompt.resize(mark);
}

}  // namespace surefoot
