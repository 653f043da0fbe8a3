#include "cli/progress_bar.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <mutex>
#include <optional>

#include <fmt/core.h>

#include "base/utf8.h"
#include "hub/file.h"

namespace surefoot::cli {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t bar_width = 20;
constexpr std::uint64_t notable_bytes = 10'000'000;

std::size_t terminal_width() {
    winsize size = {};
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

std::mutex shared_mutex;
std::optional<ProgressBar> shared_bar;

}  // namespace

ProgressBar::ProgressBar(Unit unit) : unit_(unit), terminal_(isatty(STDERR_FILENO) != 0) {}

void ProgressBar::clear() {
    last_drawn_ = {};
    if (terminal_ && !stage_.empty()) std::fputs("\r\033[K", stderr);
}

void ProgressBar::show(const PullProgress& progress) {
    const Clock::time_point now = Clock::now();
    const std::string stage =
        fmt::format("{}{}{}", progress.action, progress.subject.empty() ? "" : " ", progress.subject);
    const bool is_new = stage != stage_;
    if (is_new) {
        stage_ = stage;
        stage_start_ = now;
        done_at_start_ = progress.done;
    } else if (now - last_drawn_ < (terminal_ ? 100ms : 10s)) {
        return;
    }
    last_drawn_ = now;
    if (!terminal_) {
        if (unit_ == Unit::Bytes && (progress.total == 0 || progress.total >= notable_bytes))
            fmt::print(stderr, "{}{}\n", stage, figures(progress, now));
        return;
    }
    // A line that wraps cannot be redrawn, so the stage's name gives way to the figures.
    const std::size_t width = terminal_width() - 1;
    const std::string tail = figures(progress, now).substr(0, width);
    const std::string head = stage.substr(0, width - tail.size());
    fmt::print(stderr, "\r{}{}\033[K", head.substr(0, valid_utf8_prefix(head)), tail);
}

std::string ProgressBar::figures(const PullProgress& progress, Clock::time_point now) const {
    if (progress.total == 0) return unit_ == Unit::Bytes ? "" : fmt::format(", {} done", progress.done);
    const auto spell = [this](std::uint64_t n) {
        return unit_ == Unit::Bytes ? hub::spell_bytes(n) : std::to_string(n);
    };
    std::string text = " ";
    if (terminal_) {
        const std::string filled(bar_width * std::min(progress.done, progress.total) / progress.total, '#');
        text += fmt::format("[{:<{}}] ", filled, bar_width);
    }
    text += unit_ == Unit::Percent ? fmt::format("{}%", progress.done)
                                   : fmt::format("{} of {}", spell(progress.done), spell(progress.total));
    const double seconds = std::chrono::duration<double>(now - stage_start_).count();
    if (seconds >= 1 && progress.done > done_at_start_) {
        const double rate = static_cast<double>(progress.done - done_at_start_) / seconds;
        text += fmt::format(", {:.0f} s left", static_cast<double>(progress.total - progress.done) / rate);
    }
    return text;
}

void show_progress(const char* action, const std::string& subject, std::uint64_t done, std::uint64_t total) {
    if (done >= total) return clear_progress();
    const std::scoped_lock lock(shared_mutex);
    if (!shared_bar) shared_bar.emplace(ProgressBar::Unit::Percent);
    shared_bar->show({action, subject, 100 * done / total, 100});
}

void clear_progress() {
    const std::scoped_lock lock(shared_mutex);
    shared_bar.reset();
}

}  // namespace surefoot::cli
