#include "chat/format/reply_format.h"

#include "base/json.h"

namespace surefoot::format {

std::string write_calls(const CallSyntax& syntax, std::span<const WrittenCall> calls) {
    std::string text;
    CallText parts;
    for (std::size_t i = 0; i < calls.size(); ++i) {
        const std::string arguments = syntax.codec->write(calls[i].arguments);
        parts = {calls[i].name, arguments, calls[i].id, i};
        if (i > 0 && syntax.separator) {
            text += spell(*syntax.separator, parts);
        } else {
            text += (i > 0 ? spell(syntax.close, parts) + "\n" : "") + spell(syntax.open, parts);
        }
        text += spell(syntax.call, parts);
        if (i + 1 == calls.size()) text += spell(syntax.close, parts);
    }
    return text;
}

std::string literals_of(const ReplyFormat& format) {
    const CallSyntax& calls = format.calls;
    std::string text = literals_of(sequence(calls.open, calls.call, calls.close)) + calls.codec->literals();
    for (const std::optional<Node>* node : {&calls.separator, &calls.open_after_text, &calls.short_open}) {
        if (*node) text += literals_of(**node);
    }
    for (const std::optional<Wrapper>* wrapper : {&format.text, &calls.preamble}) {
        if (*wrapper) text += literals_of((*wrapper)->open) + (*wrapper)->close;
    }
    return format.thought ? text + format.thought->open + format.thought->close : text;
}

}  // namespace surefoot::format
