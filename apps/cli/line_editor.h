// Reads a user's lines: with editing and history on a terminal, and plainly from a pipe.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "base/text_file.h"

struct editline;
struct history;

namespace surefoot::cli {

class LineEditor {
public:
    // With `keeps_history`, what is typed on a terminal is there for later sessions too.
    explicit LineEditor(bool keeps_history);

    // Nothing at the end of the input. Ctrl-C gives an empty line. What is pasted stays in one, with its line ends.
    std::optional<std::string> read();
    bool is_terminal() const { return editor_ != nullptr; }

private:
    void remember(const std::string& line);

    std::unique_ptr<struct history, void (*)(struct history*)> history_;
    std::unique_ptr<editline, void (*)(editline*)> editor_;
    std::optional<LineReader> pipe_;
    std::filesystem::path history_file_;  // empty for none
};

}  // namespace surefoot::cli
