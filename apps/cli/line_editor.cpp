#include "cli/line_editor.h"

#include <histedit.h>
#include <unistd.h>

#include <cerrno>
#include <clocale>
#include <cstdio>
#include <cstdlib>

#include "base/text.h"
#include "cli/console.h"

namespace surefoot::cli {
namespace {

constexpr int remembered_lines = 500;

const char* prompt(EditLine* /*editor*/) { return "> "; }

}  // namespace

LineEditor::LineEditor() : history_(history_init(), history_end), editor_(nullptr, el_end) {
    if (isatty(STDIN_FILENO) == 0) {
        pipe_.emplace("-");
        return;
    }
    // libedit drops what the locale cannot spell.
    std::setlocale(LC_CTYPE, "");
    if (MB_CUR_MAX == 1) std::setlocale(LC_CTYPE, "C.UTF-8");
    HistEvent event{};
    history(history_.get(), &event, H_SETSIZE, remembered_lines);
    editor_.reset(el_init("surefoot", stdin, stderr, stderr));
    el_set(editor_.get(), EL_PROMPT, prompt);
    el_set(editor_.get(), EL_EDITOR, "emacs");
    el_set(editor_.get(), EL_HIST, history, history_.get());
    el_set(editor_.get(), EL_SIGNAL, 1);
    el_source(editor_.get(), nullptr);
}

std::optional<std::string> LineEditor::read() {
    if (pipe_) return pipe_->next();
    int count = 0;
    errno = 0;
    const char* line = el_gets(editor_.get(), &count);
    if (line == nullptr) {
        const bool interrupted = errno == EINTR;
        print_note("\n");
        return interrupted ? std::optional<std::string>("") : std::nullopt;
    }
    std::string text(trim_right(line));
    HistEvent event{};
    if (!text.empty()) history(history_.get(), &event, H_ENTER, text.c_str());
    return text;
}

}  // namespace surefoot::cli
