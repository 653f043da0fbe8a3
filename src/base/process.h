// The one way to run a child process. Neither it nor anything that it starts outlives its Process, or this program,
// even when this program is killed outright. One thread at a time may use a Process.
#pragma once

#include <chrono>
#include <cstddef>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace surefoot {

using Environment = std::map<std::string, std::string>;

Environment current_environment();

// The child has a session of its own, so the terminal's Ctrl-C does not reach it and it cannot prompt there. It gets
// default signal handling, and no descriptors but its three pipes.
class Process {
public:
    struct Options {
        std::vector<std::string> command;  // the program is looked up in the child's own PATH
        Environment environment = current_environment();
        std::string folder;         // empty for ours
        bool merge_errors = false;  // standard error joins standard output, in order
    };

    struct Output {
        std::string out;
        std::string errors;
        bool ended = false;  // the child has exited and this is the last of its output; its own children may live on
    };

    // Throws NotFound for a missing program or folder, InvalidInput for a NUL in any text, and otherwise Io.
    explicit Process(const Options& options);
    Process(const Process&) = delete;
    Process& operator=(const Process&) = delete;
    // Stops with half a second of patience.
    ~Process();

    // Never blocks: what the pipe cannot take yet is sent during read().
    void write(std::string_view bytes);
    // The child sees the end of its input after what has been written.
    void close_input();
    // How many of the written bytes the child has not taken.
    std::size_t unread() const;

    // Waits at most `wait` for some output, or for the end.
    Output read(std::chrono::milliseconds wait);

    // Closes the input and waits for the child to exit, sends SIGTERM and waits again, each time for at most
    // `patience`. Then kills the child and everything that it started. Output that was not read is dropped.
    void stop(std::chrono::milliseconds patience) noexcept;

    // These two need the child to have ended or been stopped.
    bool succeeded() const;
    // As in "exit status 3" or "signal 9".
    std::string ending() const;

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace surefoot
