// The program's one boundary for errors.
#include <unistd.h>

#include <csignal>
#include <string>
#include <string_view>

#include "base/error.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/console.h"

namespace {

// The system sends SIGBUS for a page of a mapped file that is gone. Nothing can go on after that.
void on_bus_error(int /*signal*/) {
    constexpr std::string_view message =
        "error: a file in use, most likely the model, was truncated or can no longer be read; replace a running model "
        "by renaming another file over it, not by writing into it\n";
    [[maybe_unused]] const auto written = write(STDERR_FILENO, message.data(), message.size());
    _exit(surefoot::cli::exit_error);
}

}  // namespace

int main(int argc, char** argv) {
    using namespace surefoot;
    std::signal(SIGBUS, on_bus_error);
    try {
        const int status = cli::dispatch(argc, argv);
        cli::print_result("");
        return status;
    } catch (...) {
        cli::print_note(std::string("error: ") + current_error().what() + "\n");
        return cli::exit_error;
    }
}
