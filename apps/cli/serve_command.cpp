// `surefoot serve MODEL`
#include <unistd.h>

#include <array>
#include <csignal>
#include <thread>

#include <fmt/core.h>

#include "base/log.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/session.h"
#include "server/gate.h"
#include "server/server.h"

namespace surefoot::cli {
namespace {

// Conversations that keep their cached prefix beside those that are running.
constexpr std::size_t cache_slots = 4;

// A signal handler may do little more than write to a pipe.
class StopSignal {
public:
    StopSignal() {
        if (pipe(ends().data()) != 0) throw Error(ErrorCode::Io, "cannot create a pipe: too many open files");
        struct sigaction action{};
        action.sa_handler = [](int /*signal*/) {
            // A second signal ends the process at once.
            std::signal(SIGTERM, SIG_DFL);
            std::signal(SIGINT, SIG_DFL);
            raise_flag();
        };
        action.sa_flags = SA_RESTART;
        sigaction(SIGTERM, &action, nullptr);
        sigaction(SIGINT, &action, nullptr);
    }

    static void raise_flag() { [[maybe_unused]] const auto written = write(ends()[1], "", 1); }

    static void wait() {
        char byte = 0;
        [[maybe_unused]] const auto received = read(ends()[0], &byte, 1);
    }

private:
    static std::array<int, 2>& ends() {
        static std::array<int, 2> descriptors{-1, -1};
        return descriptors;
    }
};

}  // namespace

int serve(const ModelFlags& model, const server::ServerOptions& options) {
    std::unique_ptr<Service> service;
    server::Server server(options);
    service = open_service(model, cache_slots);
    if (!server::is_loopback(options.host) && options.api_key.empty()) {
        log(LogLevel::Warning, "anyone who can reach this address can use the model; consider --api-key");
    }

    const StopSignal signal;
    const std::jthread stopper([&] {
        StopSignal::wait();
        print_note("finishing the running requests\n");
        server.drain();
    });
    print_note(fmt::format("listening on {}\n", server.url()));
    try {
        server.run(*service);
    } catch (...) {
        StopSignal::raise_flag();  // or the stopper could not be joined
        throw;
    }
    StopSignal::raise_flag();
    return exit_success;
}

}  // namespace surefoot::cli
