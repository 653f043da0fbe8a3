#include "agent/builtin/shell.h"

#include <unistd.h>

#include <cstddef>
#include <string_view>

#include <fmt/core.h>

#include "agent/builtin_tools.h"
#include "base/error.h"
#include "base/process.h"
#include "base/stopwatch.h"
#include "base/text.h"
#include "base/utf8.h"

namespace surefoot::agent {
namespace {

using namespace std::chrono_literals;

// Together they fit under the loop's default cap. The end is where a failure is reported.
constexpr std::size_t head_bytes = 2500;
constexpr std::size_t tail_bytes = 4500;

// The start and the end of an output of any length.
class Excerpt {
public:
    void add(std::string_view bytes) {
        text_ += stream_.push(bytes);
        if (text_.size() <= head_bytes + tail_bytes) return;
        cut_ = head_bytes;
        while (continues_character(text_[cut_])) ++cut_;
        std::size_t end = text_.size() - tail_bytes;
        while (continues_character(text_[end])) ++end;
        text_.erase(cut_, end - cut_);
        dropped_ += end - cut_;
    }

    std::string finish() {
        if (dropped_ > 0) text_.insert(cut_, fmt::format("\n[{} bytes are left out]\n", dropped_));
        return text_ + stream_.finish();
    }

private:
    Utf8Stream stream_;
    std::string text_;
    std::size_t cut_ = 0;
    std::size_t dropped_ = 0;
};

// Models write for bash.
const char* shell_program() { return access("/bin/bash", X_OK) == 0 ? "/bin/bash" : "/bin/sh"; }

// By bubblewrap. Of the system, the command sees its programs and no secrets, and of the environment nothing.
Process::Options confined(const std::string& command, const ShellPlace& place) {
    std::vector<std::string> words{"bwrap", "--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"};
    for (const char* path : {"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc/alternatives",
                             "/etc/ld.so.cache", "/etc/passwd", "/etc/group", "/etc/localtime"})
        words.insert(words.end(), {"--ro-bind-try", path, path});
    words.insert(words.end(),
                 {"--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--bind", place.folder, place.confined_as,
                  "--chdir", place.confined_as, "--", shell_program(), "-c", "--", command});
    return {.command = std::move(words),
            .environment = {{"PATH", "/usr/local/bin:/usr/bin:/bin"}, {"HOME", "/tmp"}, {"LANG", "C.UTF-8"}},
            .folder = "/",
            .merge_errors = true};
}

}  // namespace

void require_confinement() {
    Result trial{"it is not installed", true};
    try {
        trial = run_shell("true", {"/usr", "/workspace"}, 20s, [] { return false; });
    } catch (const Error& error) {
        if (error.code() != ErrorCode::NotFound) trial.text = error.what();
    }
    if (!trial.is_error) return;
    throw Error(ErrorCode::Unsupported,
                fmt::format("the shell is refused in a sandbox, since bubblewrap (bwrap) cannot confine it here: {}; "
                            "install it and allow user namespaces, or do without the shell",
                            trial.text.substr(0, trial.text.find('\n'))));
}

Result run_shell(const std::string& command, const ShellPlace& place, std::chrono::seconds timeout,
                 const Cancelled& cancelled) {
    if (cancelled()) return {"[Cancelled before it started]", true};
    const Process::Options open{
        .command = {shell_program(), "-c", "--", command}, .folder = place.folder, .merge_errors = true};
    Process process(place.confined_as.empty() ? open : confined(command, place));
    process.close_input();
    const Stopwatch clock;
    Excerpt excerpt;
    std::string fault;
    for (bool ended = false; !ended && fault.empty();) {
        const Process::Output output = process.read(50ms);
        excerpt.add(output.out);
        ended = output.ended;
        if (ended) {
            if (!process.succeeded()) fault = "Ended with " + process.ending();
        } else if (cancelled()) {
            fault = "Cancelled";
        } else if (clock.ms() / 1000 > static_cast<double>(timeout.count())) {
            fault = fmt::format("Stopped at the limit of {} s", timeout.count());
        }
    }
    process.stop(100ms);

    const std::string text = excerpt.finish();
    if (fault.empty()) return {text.empty() ? "[Done, with no output]" : text};
    return {fmt::format("{}{}[{}]", text, text.empty() || text.ends_with('\n') ? "" : "\n", fault), true};
}

}  // namespace surefoot::agent
