#include "base/log.h"

#include <mutex>
#include <utility>

namespace surefoot {
namespace {

struct Logger {
    std::mutex mutex;
    LogSink sink;
    Wording wording;
};

Logger& logger() {
    static Logger instance;
    return instance;
}

}  // namespace

void set_log_sink(LogSink sink, Wording wording) {
    const std::scoped_lock lock(logger().mutex);
    logger().sink = std::move(sink);
    logger().wording = std::move(wording);
}

void log(LogLevel level, std::string_view message) {
    const std::scoped_lock lock(logger().mutex);
    if (logger().sink) logger().sink(level, message);
}

void log(LogLevel level, const Phrase& message) {
    const std::scoped_lock lock(logger().mutex);
    if (logger().sink) logger().sink(level, message.worded(logger().wording).text());
}

}  // namespace surefoot
