#include "base/process.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <optional>

#include <fmt/core.h>

#include "base/error.h"
#include "base/os/os.h"
#include "base/reaper.h"
#include "base/spawn.h"

namespace surefoot {

using namespace std::chrono_literals;
using std::chrono::milliseconds;
using Clock = std::chrono::steady_clock;

Environment current_environment() {
    Environment environment;
    for (char** variable = os::environment(); variable != nullptr && *variable != nullptr; ++variable) {
        const std::string_view text = *variable;
        const std::size_t equals = text.find('=');
        if (equals != std::string_view::npos) environment.emplace(text.substr(0, equals), text.substr(equals + 1));
    }
    return environment;
}

struct Process::State {
    void send() {
        if (!input.writer.is_open()) return;
        const ssize_t written = ::write(input.writer.get(), queued.data() + sent, queued.size() - sent);
        sent += static_cast<std::size_t>(std::max<ssize_t>(0, written));
        if (sent < queued.size()) return;
        queued.clear();
        sent = 0;
        if (closing) input.writer.reset();
    }

    void wait_for_pipes(milliseconds wait) {
        std::array<pollfd, 3> watched{{{out.reader.get(), POLLIN},
                                       {errors.reader.get(), POLLIN},
                                       {queued.empty() ? -1 : input.writer.get(), POLLOUT}}};
        // An exit wakes no poll. It usually follows the end of the output at once.
        const milliseconds slice = out.reader.is_open() ? 50ms : 2ms;
        poll(watched.data(), watched.size(), static_cast<int>(std::clamp(wait, 0ms, slice).count()));
        if (watched[0].revents != 0 && out.held() == 0) out.reader.reset();
        if (watched[1].revents != 0 && errors.held() == 0) errors.reader.reset();
    }

    // Reads on, so that a full pipe does not keep the child from exiting.
    void wait_for_exit(milliseconds patience) {
        const Clock::time_point deadline = Clock::now() + patience;
        while (!exit && !(exit = exit_of(id)) && Clock::now() < deadline) {
            wait_for_pipes(10ms);
            send();
            out.take();
            errors.take();
        }
    }

    // We keep the reading end of the input open too. So no write can raise SIGPIPE, whose handling is the host's.
    Pipe input;
    Pipe out;
    Pipe errors;
    std::string queued;
    std::size_t sent = 0;  // of `queued`
    bool closing = false;
    std::optional<Reaper> reaper;  // until stopped
    pid_t id = -1;
    std::optional<Exit> exit;
};

Process::Process(const Options& options) : state_(std::make_unique<State>()) {
    if (options.command.empty() || options.command[0].empty()) {
        throw Error(ErrorCode::InvalidInput, "cannot start an empty command");
    }
    State& state = *state_;
    const Pipe& errors = options.merge_errors ? state.out : state.errors;
    state.id = spawn(options, {state.input.reader.get(), state.out.writer.get(), errors.writer.get()},
                     state.reaper.emplace().mark());
    state.reaper->watch(state.id);
    state.out.writer.reset();
    state.errors.writer.reset();
    fcntl(state.input.writer.get(), F_SETFL, O_NONBLOCK);
}

Process::~Process() { stop(500ms); }

void Process::write(std::string_view bytes) {
    if (state_->closing) return;
    state_->queued += bytes;
    state_->send();
}

void Process::close_input() {
    state_->closing = true;
    state_->send();
}

std::size_t Process::unread() const { return state_->input.held() + state_->queued.size() - state_->sent; }

Process::Output Process::read(milliseconds wait) {
    State& state = *state_;
    const Clock::time_point deadline = Clock::now() + wait;
    while (true) {
        if (!state.exit) state.exit = exit_of(state.id);
        state.send();
        Output output{state.out.take(), state.errors.take(), state.exit.has_value()};
        const milliseconds left = std::chrono::ceil<milliseconds>(deadline - Clock::now());
        if (output.ended || !output.out.empty() || !output.errors.empty() || left <= 0ms) return output;
        state.wait_for_pipes(left);
    }
}

void Process::stop(milliseconds patience) noexcept {
    State& state = *state_;
    if (!state.reaper || !state.reaper->is_ours()) return;
    close_input();
    state.wait_for_exit(patience);
    if (!state.exit) {
        kill(-state.id, SIGTERM);
        state.wait_for_exit(patience);
    }
    if (!state.exit) {
        kill(-state.id, SIGKILL);
        state.exit = Exit{true, SIGKILL};
    }
    const bool reaped = state.exit->number < 0;
    if (reaped) state.reaper->forget_id();
    state.reaper.reset();
    if (!reaped) reap(state.id);
}

bool Process::succeeded() const { return state_->exit && !state_->exit->by_signal && state_->exit->number == 0; }

std::string Process::ending() const {
    const Exit exit = state_->exit.value_or(Exit{});
    if (exit.number < 0) return "an unknown exit status";
    return fmt::format("{} {}", exit.by_signal ? "signal" : "exit status", exit.number);
}

}  // namespace surefoot
