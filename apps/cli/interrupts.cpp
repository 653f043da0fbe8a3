#include "cli/interrupts.h"

#include <atomic>
#include <csignal>

namespace surefoot::cli {
namespace {

std::atomic<bool> was_interrupted = false;
std::atomic<bool> was_terminated = false;

void note(int signal) { (signal == SIGINT ? was_interrupted : was_terminated) = true; }

void handle(int signal, void (*handler)(int), bool restart_calls) {
    struct sigaction action{};
    action.sa_handler = handler;
    action.sa_flags = restart_calls ? SA_RESTART : 0;
    sigaction(signal, &action, nullptr);
}

}  // namespace

void catch_interrupts(bool restart_calls) {
    was_interrupted = false;
    handle(SIGINT, note, restart_calls);
}

void catch_termination(bool caught) { handle(SIGTERM, caught ? note : SIG_DFL, true); }

bool interrupted() { return was_interrupted || was_terminated; }
bool terminated() { return was_terminated; }

}  // namespace surefoot::cli
