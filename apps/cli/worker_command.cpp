// `surefoot worker`
#include <unistd.h>

#include <csignal>

#include <fmt/core.h>

#include "base/log.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/session.h"
#include "model/worker.h"
#include "server/gate.h"

namespace surefoot::cli {

int run_worker(const WorkerFlags& flags) {
    WorkerOptions options{blaming("--listen", [&] { return WorkerAddress::parse(flags.listen); }), flags.threads};
    if (flags.memory) options.memory = size_of("--memory", *flags.memory);
    Worker worker(options);
    if (!server::is_loopback(options.address.host)) {
        log(LogLevel::Warning,
            "a worker has no authentication and no encryption: anyone who can reach this address can run code as this "
            "user. Keep it on a private network or behind a tunnel");
    }
    // It has nothing to save, and as a container's first process it would otherwise ignore these.
    for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, [](int /*signal*/) { _exit(exit_success); });
    print_note(fmt::format("listening on {}, offering {}\n", worker.address().text(), worker.describe()));
    worker.serve();
}

}  // namespace surefoot::cli
