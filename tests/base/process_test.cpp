#include "base/process.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <thread>

#include "support/expect_error.h"
#include "support/scratch_folder.h"

namespace surefoot {
namespace {

using namespace std::chrono_literals;
namespace fs = std::filesystem;

Process::Options shell(const std::string& script) { return {.command = {"sh", "-c", script}}; }

// Reads until the end, or until standard output has this many lines.
Process::Output collect(Process& process, long lines = -1) {
    Process::Output all;
    while (!all.ended && std::ranges::count(all.out, '\n') != lines) {
        const Process::Output piece = process.read(1s);
        all.out += piece.out;
        all.errors += piece.errors;
        all.ended = piece.ended;
    }
    return all;
}

std::string output_of(const Process::Options& options) {
    Process process(options);
    return collect(process).out;
}

TEST(Process, GivesItsOutputAndItsEnding) {
    Process process(shell("echo a; echo b >&2; exit 3"));
    const Process::Output output = collect(process);
    EXPECT_EQ(output.out, "a\n");
    EXPECT_EQ(output.errors, "b\n");
    EXPECT_FALSE(process.succeeded());
    EXPECT_EQ(process.ending(), "exit status 3");

    Process merged({.command = {"sh", "-c", "echo a; echo b >&2; echo c; kill -9 $$"}, .merge_errors = true});
    EXPECT_EQ(collect(merged).out, "a\nb\nc\n");
    EXPECT_EQ(merged.ending(), "signal 9");
}

TEST(Process, TakesMoreInputThanAPipeHolds) {
    const std::string input(1 << 20, 'x');
    Process process({.command = {"cat"}});
    process.write(input);
    process.close_input();
    EXPECT_TRUE(collect(process).out == input);
    EXPECT_TRUE(process.succeeded());
    EXPECT_EQ(process.unread(), 0U);
}

TEST(Process, RaisesNoSigpipeAndCountsWhatWasNotRead) {
    Process process({.command = {"true"}});
    collect(process);
    process.write(std::string(200'000, 'x'));
    EXPECT_EQ(process.unread(), 200'000U);
}

TEST(Process, FindsItsProgramByItsOwnPathAndFolder) {
    const testing::ScratchFolder folder;
    fs::permissions(folder.write("tool", "#!/bin/sh\necho \"$A $(pwd -P)\""), fs::perms::owner_all);
    const std::string place = fs::canonical(folder.path());
    EXPECT_EQ(output_of({.command = {"tool"}, .environment = {{"PATH", place}, {"A", "b"}}, .folder = "/"}), "b /\n");
    EXPECT_EQ(output_of({.command = {"./tool"}, .environment = {}, .folder = place}), " " + place + "\n");

    fs::permissions(folder.write("orphan", "#!/no/such/shell\n"), fs::perms::owner_all);
    EXPECT_ERROR(Process({.command = {"tool"}}), NotFound, "no such program in PATH");
    EXPECT_ERROR(Process({.command = {"true"}, .folder = place + "/absent"}), NotFound, "is not a folder");
    EXPECT_ERROR(Process({.command = {place + "/orphan"}}), Io, "#! line");
    EXPECT_ERROR(Process({.command = {folder.write("text", "")}}), Io, "Permission denied");
    EXPECT_ERROR(Process({.command = {"echo", std::string(1, '\0')}}), InvalidInput, "NUL");
    EXPECT_ERROR(Process({}), InvalidInput, "empty command");
}

TEST(Process, IsAskedToEndBeforeItIsKilled) {
    Process reader(shell("cat; exit 4"));
    reader.stop(60s);
    EXPECT_EQ(reader.ending(), "exit status 4");

    Process deaf(shell("trap '' TERM; echo; exec sleep 600"));
    collect(deaf, 1);
    deaf.stop(10ms);
    EXPECT_EQ(deaf.ending(), "signal 9");
}

TEST(Process, WorksFromManyThreadsAndOutlivesTheOneThatStartedIt) {
    std::vector<std::unique_ptr<Process>> processes(8);
    std::vector<std::thread> threads;
    for (auto& process : processes) {
        threads.emplace_back([&process] { process = std::make_unique<Process>(Process::Options{.command = {"cat"}}); });
    }
    for (std::thread& thread : threads) thread.join();
    for (const auto& process : processes) {
        process->write("a");
        process->close_input();  // would never be seen if another child had inherited the pipe
        EXPECT_EQ(collect(*process).out, "a");
    }
}

#ifdef __linux__
// Prints four ids: its own, a child's, and those of two orphans in sessions of their own. One is without our
// environment, where that can be found.
#ifdef SUREFOOT_POSIX
const std::string forgetting = "env";
#else
const std::string forgetting = "env -i";
#endif
const std::string family = R"(trap '' TERM
sleep 600 & echo $!
(setsid sh -c 'echo $$; exec sleep 600' &)
()" + forgetting + R"( setsid /bin/sh -c 'echo $$; exec sleep 600' &)
echo $$; exec sleep 600)";

int alive_among(const std::string& ids) {
    int alive = 0;
    std::istringstream list(ids);
    for (std::string id; list >> id;) {
        std::string status;
        std::getline(std::ifstream("/proc/" + id + "/stat"), status);
        alive += !status.empty() && status[status.rfind(')') + 2] != 'Z' ? 1 : 0;
    }
    return alive;
}

// Runs `action` in a copy of this program, and gives what waitpid says.
template <class Action>
int in_a_fork(Action action) {
    const pid_t id = fork();
    if (id == 0) _exit(action() ? 0 : 1);
    int status = -1;
    waitpid(id, &status, 0);
    return status;
}

TEST(Process, TakesItsDescendantsWithItAndNoOthers) {
    Process bystander(shell(family));
    const std::string others = collect(bystander, 4).out;
    Process process(shell(family));
    const std::string ids = collect(process, 4).out;
    ASSERT_EQ(alive_among(ids), 4);
    process.stop(0ms);
    EXPECT_EQ(alive_among(ids), 0);
    EXPECT_EQ(alive_among(others), 4);
    bystander.stop(0ms);
}

TEST(Process, DoesNotOutliveAProgramThatIsKilled) {
    const testing::ScratchFolder folder;
    in_a_fork([&] {
        Process process(shell(family));
        folder.write("ids", collect(process, 4).out);
        return raise(SIGKILL) == 0;
    });
    std::ostringstream ids;
    ids << std::ifstream(folder.path() / "ids").rdbuf();
    ASSERT_EQ(std::ranges::count(ids.str(), '\n'), 4);
    for (int waits = 0; waits < 6000 && alive_among(ids.str()) > 0; ++waits) std::this_thread::sleep_for(10ms);
    EXPECT_EQ(alive_among(ids.str()), 0);
}

TEST(Process, IsLeftAloneByAForkOfTheHost) {
    auto process = std::make_unique<Process>(Process::Options{.command = {"cat"}});
    in_a_fork([&] {
        process.reset();
        return true;
    });
    process->write("a\n");
    EXPECT_EQ(collect(*process, 1).out, "a\n");
}

TEST(Process, SharesNoDescriptorAndLeavesNothingBehind) {
    const auto open_count = [] { return std::distance(fs::directory_iterator("/proc/self/fd"), {}); };
    const int inheritable = open("/dev/null", O_RDONLY);
    const auto before = open_count();
    EXPECT_EQ(output_of(shell("ls /proc/$$/fd; true")), "0\n1\n2\n");
    EXPECT_ERROR(Process({.command = {"/dev/null"}}), Io, "cannot start");
    EXPECT_EQ(open_count(), before);
    EXPECT_EQ(waitpid(-1, nullptr, WNOHANG), -1);
    close(inheritable);
}

TEST(Process, DoesNotDependOnTheHostsSignalsOrStreams) {
    EXPECT_EQ(in_a_fork([] {
                  for (const int number : {SIGCHLD, SIGPIPE, SIGTERM}) signal(number, SIG_IGN);
                  sigset_t all;
                  sigfillset(&all);
                  sigprocmask(SIG_SETMASK, &all, nullptr);
                  for (const int stream : {0, 1, 2}) close(stream);

                  Process process(shell(family));
                  const std::string ids = collect(process, 4).out;
                  process.stop(0ms);
                  Process gone(shell("sleep 600 & echo $!; kill -PIPE $$; echo survived"));
                  const std::string orphan = collect(gone).out;
                  gone.stop(0ms);
                  return alive_among(ids + orphan) == 0 && std::ranges::count(orphan, '\n') == 1;
              }),
              0);
}
#endif

}  // namespace
}  // namespace surefoot
