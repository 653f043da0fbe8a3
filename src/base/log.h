// Diagnostics. The library is silent until the program sets a sink. Safe to call from any thread.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "base/phrase.h"

namespace surefoot {

enum class LogLevel : std::uint8_t { Debug, Info, Warning };

// Receives one line at a time, without its newline, and never from two threads at once.
using LogSink = std::function<void(LogLevel, std::string_view)>;

void set_log_sink(LogSink sink, Wording wording = {});
void log(LogLevel level, std::string_view message);
void log(LogLevel level, const Phrase& message);

}  // namespace surefoot
