#include "base/spawn.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <filesystem>
#include <system_error>

#include <fmt/core.h>

#include "base/error.h"
#include "base/os/os.h"
#include "base/stopwatch.h"
#include "base/text.h"

namespace surefoot {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail(std::string_view program, int cause) {
    throw Error(ErrorCode::Io, fmt::format("cannot start {}: {}{}", program, std::generic_category().message(cause),
                                           cause == ENOENT ? " (is the interpreter in its #! line installed?)" : ""));
}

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
    for (const std::string_view place : split(path, ':')) {
        const fs::path candidate = folder / place / name;
        if (!place.empty() && is_program(candidate)) return candidate;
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
    os::prepare_child(launch.mark);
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

}  // namespace

Pipe::Pipe() {
    std::array<int, 2> ends{};
    if (!os::open_pipe(ends)) fail("a process", errno);
    // The host may have closed its own standard streams, whose numbers must stay free for the child's.
    reader.reset(fcntl(ends[0], F_DUPFD_CLOEXEC, 3));
    writer.reset(fcntl(ends[1], F_DUPFD_CLOEXEC, 3));
    for (const int end : ends) close(end);
    if (!reader.is_open() || !writer.is_open()) fail("a process", EMFILE);
}

std::size_t Pipe::held() const {
    int bytes = 0;
    return reader.is_open() && ioctl(reader.get(), FIONREAD, &bytes) == 0 ? static_cast<std::size_t>(bytes) : 0;
}

std::string Pipe::take() const {
    std::string bytes(held(), '\0');
    if (!bytes.empty()) bytes.resize(std::max<ssize_t>(0, ::read(reader.get(), bytes.data(), bytes.size())));
    return bytes;
}

void reap(pid_t id) {
    // Not even SIGKILL ends a process that is stuck in the kernel, or that belongs to another user by now.
    const Stopwatch clock;
    while (waitpid(id, nullptr, WNOHANG) == 0 && clock.ms() < 5000) poll(nullptr, 0, 1);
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

std::optional<Exit> exit_of(pid_t id) {
    siginfo_t info{};
    if (waitid(P_PID, static_cast<id_t>(id), &info, WEXITED | WNOHANG | WNOWAIT) != 0) return Exit{};
    if (info.si_pid == 0) return std::nullopt;
    return Exit{info.si_code != CLD_EXITED, info.si_status};
}

}  // namespace surefoot
