#include "cli/line_editor.h"

#include <histedit.h>
#include <unistd.h>

#include <cerrno>
#include <clocale>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "base/folders.h"
#include "base/text.h"
#include "cli/console.h"

namespace surefoot::cli {
namespace {

constexpr int remembered_lines = 500;

const char* prompt(EditLine* /*editor*/) { return "> "; }

// Once it is asked to, a terminal puts what is pasted between two marks. This is bound to the first.
unsigned char insert_paste(EditLine* editor, wint_t /*key*/) {
    constexpr std::wstring_view end_mark = L"\x1b[201~";
    std::wstring text;
    for (wchar_t next = 0, last = 0; !text.ends_with(end_mark) && el_wgetc(editor, &next) == 1;) {
        const bool ends_line = next == '\r' || next == '\n';
        const bool completes_pair = ends_line && last != 0 && last != next;
        last = ends_line && !completes_pair ? next : 0;
        if (!completes_pair && next != 0) text += ends_line ? L'\n' : next;
    }
    if (text.ends_with(end_mark)) text.resize(text.size() - end_mark.size());
    el_winsertstr(editor, text.c_str());
    return CC_REFRESH;
}

void ask_for_paste_marks(bool wanted) {
    if (isatty(STDERR_FILENO) != 0 && first_of({"TERM"}) != "dumb") print_note(wanted ? "\x1b[?2004h" : "\x1b[?2004l");
}

}  // namespace

LineEditor::LineEditor(bool keeps_history) : history_(history_init(), history_end), editor_(nullptr, el_end) {
    if (isatty(STDIN_FILENO) == 0) {
        pipe_.emplace("-");
        return;
    }
    // libedit drops what the locale cannot spell.
    std::setlocale(LC_CTYPE, "");
    if (MB_CUR_MAX == 1) std::setlocale(LC_CTYPE, "C.UTF-8");
    HistEvent event{};
    history(history_.get(), &event, H_SETSIZE, remembered_lines);
    history(history_.get(), &event, H_SETUNIQUE, 1);
    if (keeps_history) history_file_ = below(data_folder(), "history");
    history(history_.get(), &event, H_LOAD, history_file_.c_str());
    editor_.reset(el_init("surefoot", stdin, stderr, stderr));
    el_set(editor_.get(), EL_PROMPT, prompt);
    el_set(editor_.get(), EL_EDITOR, "emacs");
    el_set(editor_.get(), EL_HIST, history, history_.get());
    el_set(editor_.get(), EL_SIGNAL, 1);
    el_wset(editor_.get(), EL_ADDFN, L"insert-paste", L"Insert what is pasted", insert_paste);
    el_set(editor_.get(), EL_BIND, "\\e[200~", "insert-paste", nullptr);
    el_source(editor_.get(), nullptr);
}

// The file is read again first, since other sessions add to it. libedit makes it private.
void LineEditor::remember(const std::string& line) {
    HistEvent event{};
    history(history_.get(), &event, H_ENTER, line.c_str());
    if (history_file_.empty()) return;
    const decltype(history_) all(history_init(), history_end);
    history(all.get(), &event, H_SETSIZE, remembered_lines);
    history(all.get(), &event, H_SETUNIQUE, 1);
    history(all.get(), &event, H_LOAD, history_file_.c_str());
    history(all.get(), &event, H_ENTER, line.c_str());
    std::error_code ignored;
    std::filesystem::create_directories(history_file_.parent_path(), ignored);
    history(all.get(), &event, H_SAVE, history_file_.c_str());
}

std::optional<std::string> LineEditor::read() {
    if (pipe_) return pipe_->next();
    int count = 0;
    // libedit would wait until after the prompt, and the terminal doubles the CRLFs of a paste that comes before that.
    el_set(editor_.get(), EL_PREP_TERM, 1);
    ask_for_paste_marks(true);
    errno = 0;
    const char* line = el_gets(editor_.get(), &count);
    const bool interrupted = errno == EINTR;
    ask_for_paste_marks(false);
    if (line == nullptr) {
        print_note("\n");
        return interrupted ? std::optional<std::string>("") : std::nullopt;
    }
    std::string text(trim_right(line));
    if (!text.empty() && text != "/exit") remember(text);
    return text;
}

}  // namespace surefoot::cli
