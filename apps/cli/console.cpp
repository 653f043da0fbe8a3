#include "cli/console.h"

#include <cerrno>
#include <cstdio>
#include <system_error>

#include <fmt/core.h>

#include "base/error.h"
#include "base/log.h"

namespace surefoot::cli {

void print_result(std::string_view text) {
    if (!text.empty()) std::fwrite(text.data(), 1, text.size(), stdout);
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
        throw Error(ErrorCode::Io, "cannot write to standard output: " + std::generic_category().message(errno));
    }
}

void print_note(std::string_view text) {
    if (!text.empty()) std::fwrite(text.data(), 1, text.size(), stderr);
}

void show_log(bool verbose) {
    set_log_sink([verbose](LogLevel level, std::string_view line) {
        if (level != LogLevel::Debug || verbose)
            print_note(fmt::format("{}{}\n", level == LogLevel::Warning ? "warning: " : "", line));
    });
}

}  // namespace surefoot::cli
