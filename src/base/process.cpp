#include "base/process.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <random>
#include <system_error>
#include <utility>

#include <fmt/core.h>

#include "base/descriptor.h"
#include "base/error.h"
#include "base/text.h"

#ifdef __APPLE__
extern char** environ;
#endif

namespace surefoot {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using std::chrono::milliseconds;
using Clock = std::chrono::steady_clock;

constexpr const char* system_path = "/usr/local/bin:/usr/bin:/bin";

// Each child has a keeper: a shell that does the killing, because after SIGKILL we cannot. It reads the child's id,
// and then waits for the id again, or for the end of its input, which means that we have died.
//
// Descendants that left the child's process group are found through /proc, by the number $1 that they inherit. It
// stands in their limit on file locks, which Linux does not enforce and which survives setsid and a new environment.
// Some sandboxes have no such limit, so it stands in the environment too.
constexpr const char* keeper_script = R"(
read -r child
signal_group() { [ -z "$child" ] || kill "-$1" "-$child"; }
if read -r line; then child=$line; else signal_group TERM; sleep 0.2; fi
signal_group KILL
for round in 1 2 3 4 5 6 7 8; do
    killed=
    for file in $(grep -lE "^Max file locks +$1 |SUREFOOT_CHILD_$1=" /proc/[0-9]*/limits /proc/[0-9]*/environ); do
        folder=${file%/*}
        read -r status < "$folder/stat"
        kill -KILL "${folder#/proc/}" && case ${status##*) } in Z*) ;; *) killed=1 ;; esac
    done
    [ -n "$killed" ] || break
done
)";

[[noreturn]] void fail(std::string_view program, int cause) {
    throw Error(ErrorCode::Io, fmt::format("cannot start {}: {}{}", program, std::generic_category().message(cause),
                                           cause == ENOENT ? " (is the interpreter in its #! line installed?)" : ""));
}

struct Pipe {
    Pipe() {
        std::array<int, 2> ends{};
#ifdef __APPLE__
        if (pipe(ends.data()) != 0) fail("a process", errno);
#else
        if (pipe2(ends.data(), O_CLOEXEC) != 0) fail("a process", errno);
#endif
        // The host may have closed its own standard streams, whose numbers must stay free for the child's.
        reader.reset(fcntl(ends[0], F_DUPFD_CLOEXEC, 3));
        writer.reset(fcntl(ends[1], F_DUPFD_CLOEXEC, 3));
        for (const int end : ends) close(end);
        if (!reader.is_open() || !writer.is_open()) fail("a process", EMFILE);
    }

    std::size_t held() const {
        int bytes = 0;
        return reader.is_open() && ioctl(reader.get(), FIONREAD, &bytes) == 0 ? static_cast<std::size_t>(bytes) : 0;
    }

    // Takes only what is there now, so that a writer that never stops cannot hold us.
    std::string take() const {
        std::string bytes(held(), '\0');
        if (!bytes.empty()) bytes.resize(std::max<ssize_t>(0, ::read(reader.get(), bytes.data(), bytes.size())));
        return bytes;
    }

    Descriptor reader;
    Descriptor writer;
};

bool is_program(const fs::path& path) {
    std::error_code ignored;
    return fs::is_regular_file(path, ignored) && access(path.c_str(), X_OK) == 0;
}

// execvp would search our PATH, and the child's may differ.
std::string find_program(const Process::Options& options) {
    const std::string& name = options.command[0];
    std::error_code ignored;
    const fs::path folder = fs::current_path(ignored) / options.folder;
    if (!options.folder.empty() && !fs::is_directory(folder, ignored)) {
        throw Error(ErrorCode::NotFound, fmt::format("cannot start {}: {} is not a folder", name, options.folder));
    }
    if (contains(name, "/")) {
        if (fs::exists(folder / name, ignored)) return folder / name;
        throw Error(ErrorCode::NotFound, fmt::format("cannot start {}: there is no such file", name));
    }
    const auto variable = options.environment.find("PATH");
    const std::string path = variable != options.environment.end() ? variable->second : system_path;
    for (std::size_t from = 0; from < path.size();) {
        const std::size_t to = std::min(path.find(':', from), path.size());
        const fs::path candidate = folder / path.substr(from, to - from) / name;
        if (to > from && is_program(candidate)) return candidate;
        from = to + 1;
    }
    throw Error(ErrorCode::NotFound,
                fmt::format("cannot start {}: there is no such program in PATH; install it or give its path", name));
}

char* pointer_to(const std::string& text) {
    if (text.find('\0') != std::string::npos) {
        throw Error(ErrorCode::InvalidInput, "a command and its environment cannot hold a NUL byte");
    }
    return const_cast<char*>(text.c_str());
}

std::vector<char*> pointers_to(const std::vector<std::string>& texts) {
    std::vector<char*> pointers(texts.size() + 1);
    std::ranges::transform(texts, pointers.begin(), pointer_to);
    return pointers;
}

struct Launch {
    const char* program;
    char* const* arguments;
    char* const* environment;
    const char* folder;          // null for ours
    std::array<int, 3> streams;  // -1 is /dev/null
    std::uint64_t mark;          // 0 for none, which also clears the mark of a surefoot that started us
    volatile int failure = 0;    // an errno, written by the child
};

// Runs in the child, in the parent's memory: nothing here may allocate or lock. Returns only on failure.
void become(const Launch& launch) {
    struct sigaction standard{};
    standard.sa_handler = SIG_DFL;
    for (int number = 1; number < NSIG; ++number) sigaction(number, &standard, nullptr);
    setsid();
    for (int number = 0; number < 3; ++number) {
        const int stream = launch.streams[number];
        if (dup2(stream >= 0 ? stream : open("/dev/null", O_RDWR), number) < 0) return;
    }
    if (launch.folder != nullptr && chdir(launch.folder) != 0) return;
#ifdef __APPLE__
    for (int number = getdtablesize(); number >= 3; --number) close(number);
#else
    closefrom(3);
    rlimit locks{};
    getrlimit(RLIMIT_LOCKS, &locks);
    locks.rlim_cur = launch.mark != 0 ? launch.mark : locks.rlim_max;
    setrlimit(RLIMIT_LOCKS, &locks);
#endif
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
    execve(launch.program, launch.arguments, launch.environment);
}

// fork would copy the page tables of a process that holds a model, and posix_spawn cannot set a limit.
[[gnu::noinline]] pid_t start(Launch& launch) {
    const pid_t id = vfork();
    if (id == 0) {
        become(launch);
        launch.failure = errno;
        _exit(127);
    }
    if (id < 0) launch.failure = errno;
    return id;
}

void reap(pid_t id) {
    // Not even SIGKILL ends a process that is stuck in the kernel, or that belongs to another user by now.
    const Clock::time_point deadline = Clock::now() + 5s;
    while (waitpid(id, nullptr, WNOHANG) == 0 && Clock::now() < deadline) poll(nullptr, 0, 1);
}

pid_t spawn(const Process::Options& options, const std::array<int, 3>& streams, std::uint64_t mark) {
    std::vector<std::string> variables;
    for (const auto& [name, value] : options.environment) variables.push_back(fmt::format("{}={}", name, value));
    if (mark != 0) variables.push_back(fmt::format("SUREFOOT_CHILD_{}=1", mark));
    const std::vector<char*> arguments = pointers_to(options.command);
    const std::vector<char*> environment = pointers_to(variables);
    const char* folder = options.folder.empty() ? nullptr : pointer_to(options.folder);
    const std::string program = find_program(options);
    Launch launch{program.c_str(), arguments.data(), environment.data(), folder, streams, mark};

    // None of the host's handlers may run in the child.
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const pid_t id = start(launch);
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    if (launch.failure == 0) return id;
    if (id > 0) reap(id);
    fail(options.command[0], launch.failure);
}

struct Exit {
    bool by_signal = false;
    int number = -1;  // -1 where the host ignores SIGCHLD or has reaped the child itself
};

// Leaves the child unreaped, so that no other process can be given its id while we may still signal it.
std::optional<Exit> exit_of(pid_t id) {
    siginfo_t info{};
    if (waitid(P_PID, static_cast<id_t>(id), &info, WEXITED | WNOHANG | WNOWAIT) != 0) return Exit{};
    if (info.si_pid == 0) return std::nullopt;
    return Exit{info.si_code != CLD_EXITED, info.si_status};
}

class Keeper {
public:
    Keeper() {
        std::random_device random;
        mark_ = std::uniform_int_distribution<std::uint64_t>(1ULL << 61, 1ULL << 62)(random);
        id_ = spawn({.command = {"/bin/sh", "-c", keeper_script, "keeper", std::to_string(mark_)},
                     .environment = {{"PATH", system_path}},
                     .folder = "/"},
                    {lifeline_.reader.get(), -1, -1}, 0);
    }
    Keeper(const Keeper&) = delete;
    Keeper& operator=(const Keeper&) = delete;

    // Returns when the killing is done.
    ~Keeper() {
        if (!is_ours()) return;
        tell(child_ + "\n\n");
        const Clock::time_point deadline = Clock::now() + 5s;
        while (!exit_of(id_) && Clock::now() < deadline) poll(nullptr, 0, 1);
        // Reading /proc can hang on a process that is stuck in the kernel.
        if (!exit_of(id_)) kill(-id_, SIGKILL);
        reap(id_);
    }

    std::uint64_t mark() const { return mark_; }
    // False in a copy of the host that fork has made, which must leave the original's children alone.
    bool is_ours() const { return getpid() == owner_; }

    void watch(pid_t child) {
        child_ = std::to_string(child);
        tell(child_ + "\n");
    }
    // For a child that the host has reaped, whose id may be another process's by now.
    void forget_id() { child_.clear(); }

private:
    void tell(std::string_view lines) const {
        [[maybe_unused]] const ssize_t written = ::write(lifeline_.writer.get(), lines.data(), lines.size());
    }

    Pipe lifeline_;
    pid_t owner_ = getpid();
    std::uint64_t mark_;
    pid_t id_;
    std::string child_;
};

}  // namespace

Environment current_environment() {
    Environment environment;
    for (char** variable = environ; variable != nullptr && *variable != nullptr; ++variable) {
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
    std::optional<Keeper> keeper;  // until stopped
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
                     state.keeper.emplace().mark());
    state.keeper->watch(state.id);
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
    if (!state.keeper || !state.keeper->is_ours()) return;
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
    if (reaped) state.keeper->forget_id();
    state.keeper.reset();
    if (!reaped) reap(state.id);
}

bool Process::succeeded() const { return state_->exit && !state_->exit->by_signal && state_->exit->number == 0; }

std::string Process::ending() const {
    const Exit exit = state_->exit.value_or(Exit{});
    if (exit.number < 0) return "an unknown exit status";
    return fmt::format("{} {}", exit.by_signal ? "signal" : "exit status", exit.number);
}

}  // namespace surefoot
