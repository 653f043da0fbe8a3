// The program's one boundary for errors.
#include <string>

#include "base/error.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/console.h"

int main(int argc, char** argv) {
    using namespace surefoot;
    try {
        const int status = cli::dispatch(argc, argv);
        cli::print_result("");
        return status;
    } catch (...) {
        cli::print_note(std::string("error: ") + current_error().what() + "\n");
        return cli::exit_error;
    }
}
