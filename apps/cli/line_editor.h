// Reads a user's lines: with editing and history on a terminal, and plainly from a pipe.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/text_file.h"

struct editline;
struct history;

namespace surefoot::cli {

class LineEditor {
public:
    LineEditor();

    // Nothing at the end of the input. Ctrl-C gives an empty line.
    std::optional<std::string> read();
    bool is_terminal() const { return editor_ != nullptr; }

private:
    std::unique_ptr<struct history, void (*)(struct history*)> history_;
    std::unique_ptr<editline, void (*)(editline*)> editor_;
    std::optional<LineReader> pipe_;
};

}  // namespace surefoot::cli
