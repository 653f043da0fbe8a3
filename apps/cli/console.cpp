#include "cli/console.h"

#include <unistd.h>

#include <cctype>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <system_error>

#include <fmt/core.h>

#include "base/error.h"
#include "base/folders.h"
#include "base/log.h"
#include "base/text.h"
#include "base/utf8.h"
#include "cli/progress_bar.h"

namespace surefoot::cli {

void print_result(std::string_view text) {
    if (!text.empty()) std::fwrite(text.data(), 1, text.size(), stdout);
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
        throw Error(ErrorCode::Io, "cannot write to standard output: " + std::generic_category().message(errno));
    }
}

void print_note(std::string_view text) {
    clear_progress();
    if (!text.empty()) std::fwrite(text.data(), 1, text.size(), stderr);
}

std::string printable(std::string_view text) {
    const std::string valid = to_valid_utf8(text);
    std::string shown;
    for (std::size_t at = 0, size = 1; at < valid.size(); at += size) {
        std::uint32_t code = static_cast<unsigned char>(valid[at]);
        for (size = 1; continues_character(valid[at + size]); ++size) code = code << 6U | (valid[at + size] & 0x3FU);
        if (size > 1) code &= (1U << (5 * size + 1)) - 1;
        const bool is_control = (code < ' ' && code != '\n' && code != '\t') || (code >= 0x7F && code <= 0x9F);
        const bool reorders = (code >= 0x202A && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
        shown += is_control || reorders ? fmt::format("\\u{:04x}", code) : valid.substr(at, size);
    }
    return shown;
}

std::string one_line(std::string_view text, std::size_t characters) {
    std::string line;
    for (const char byte : trim(text)) {
        if (!continues_character(byte) && characters-- == 0) return printable(line) + "...";
        line += byte == '\n' || byte == '\r' || byte == '\t' ? ' ' : byte;
    }
    return printable(line);
}

std::string coloured_diff(std::string_view diff, int descriptor) {
    std::string safe = printable(diff);
    if (isatty(descriptor) == 0 || !first_of({"NO_COLOR"}).empty() || first_of({"TERM"}) == "dumb") return safe;
    std::string shown;
    for (const std::string_view line : split(safe, '\n')) {
        if (line.empty()) continue;
        const int style = line.starts_with("diff ") ? 1
                          : line[0] == '+'          ? 32
                          : line[0] == '-'          ? 31
                          : line[0] == '@'          ? 36
                                                    : 0;
        shown += style == 0 ? fmt::format("{}\n", line) : fmt::format("\x1b[{}m{}\x1b[0m\n", style, line);
    }
    return shown;
}

std::string shell_word(std::string_view text) {
    const auto is_plain = [](unsigned char byte) { return std::isalnum(byte) != 0 || byte == '_' || byte == '-'; };
    if (!text.empty() && std::ranges::all_of(text, is_plain)) return std::string(text);
    std::string word = "'";
    for (const char byte : text) word += byte == '\'' ? R"('\'')" : std::string(1, byte);
    return word + "'";
}

const Wording& flag_wording() {
    static const Wording wording{{"context", "--ctx"},
                                 {"cache_dir", "--cache-dir"},
                                 {"cache_size", "--cache-size"},
                                 {"cache_type", "--cache-type"},
                                 {"gpu_layers", "--gpu-layers"},
                                 {"chat_template", "--chat-template"},
                                 {"draft_anyway", "--draft-anyway"},
                                 {"speculate", "--speculate"},
                                 {"memory", "--memory"},
                                 {"mmproj", "--mmproj"},
                                 {"adapter", "--adapter"},
                                 {"allow", "--allow"}};
    return wording;
}

void show_log(bool verbose) {
    const auto sink = [verbose](LogLevel level, std::string_view line) {
        if (level != LogLevel::Debug || verbose)
            print_note(fmt::format("{}{}\n", level == LogLevel::Warning ? "warning: " : "", printable(line)));
    };
    set_log_sink(sink, flag_wording());
}

}  // namespace surefoot::cli
