#include "cli/standard_input.h"

#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fmt/core.h>

#include "base/log.h"
#include "base/text.h"
#include "base/text_file.h"

namespace surefoot::cli {
namespace {

// A parent process may leave a pipe open and never write to it, which looks just like a slow writer.
constexpr int first_byte_seconds = 5;

bool is_standard_input(const std::optional<std::string>& file) {
    struct stat named{};
    struct stat input{};
    return file == "-" || (file && stat(file->c_str(), &named) == 0 && fstat(STDIN_FILENO, &input) == 0 &&
                           named.st_dev == input.st_dev && named.st_ino == input.st_ino);
}

// Blank lines around the text come from the editor, and would change the answer.
std::string read_input() {
    const std::string file = read_text_file("-");
    const std::string_view text = trim_right(file);
    return std::string(text.substr(text.rfind('\n', text.find_first_not_of(blanks)) + 1));
}

bool text_is_piped_in() {
    struct stat input{};
    if (fstat(STDIN_FILENO, &input) != 0) return false;
    // A file that is partly read belongs to a loop such as `while read line`.
    if (S_ISREG(input.st_mode)) return lseek(STDIN_FILENO, 0, SEEK_CUR) == 0;
    if (!S_ISFIFO(input.st_mode) && !S_ISSOCK(input.st_mode)) return false;
    if (input_within(1000 * first_byte_seconds)) return true;
    log(LogLevel::Warning,
        fmt::format("going on without standard input, which was silent for {} seconds; to skip the wait, add "
                    "< /dev/null, and to wait for a slow program, pipe in the whole prompt and give - in its place",
                    first_byte_seconds));
    return false;
}

}  // namespace

bool input_within(int milliseconds) {
    pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
    return poll(&input, 1, milliseconds) > 0;
}

std::string read_prompt(const std::optional<std::string>& argument, const RequestFlags& flags) {
    if (argument && *argument != "-") {
        const bool taken = is_standard_input(flags.schema) || is_standard_input(flags.grammar);
        const std::string piped = !taken && text_is_piped_in() ? read_input() : "";
        return piped + (piped.empty() || argument->empty() ? "" : "\n\n") + *argument;
    }
    if (!argument && isatty(STDIN_FILENO) != 0) {
        throw Error(ErrorCode::InvalidInput,
                    "give a PROMPT, or - to read it from standard input, or use `surefoot chat`");
    }
    if (flags.schema == "-" || flags.grammar == "-") {
        throw Error(ErrorCode::InvalidInput, "the prompt and the constraint cannot both come from standard input");
    }
    return read_input();
}

}  // namespace surefoot::cli
