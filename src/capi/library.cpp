// The functions that belong to no handle: the version, the names of statuses, and the log.
#include <array>
#include <string>

#include "base/log.h"
#include "base/text.h"
#include "base/utf8.h"
#include "capi/call.h"

using namespace surefoot;
using namespace surefoot::capi;

namespace {

constexpr std::array status_names{"ok",
                                  "invalid_argument",
                                  "unsupported",
                                  "not_found",
                                  "invalid_model",
                                  "invalid_constraint",
                                  "context_overflow",
                                  "too_large",
                                  "busy",
                                  "io",
                                  "network",
                                  "no_token",
                                  "invalid_logits",
                                  "invalid_answer",
                                  "internal",
                                  "cancelled",
                                  "timed_out",
                                  "wrong_order",
                                  "callback_failed",
                                  "invalid_snapshot"};

surefoot_log_level level_of(LogLevel level) {
    if (level == LogLevel::Warning) return SUREFOOT_LOG_WARNING;
    return level == LogLevel::Info ? SUREFOOT_LOG_INFO : SUREFOOT_LOG_DEBUG;
}

}  // namespace

const char* surefoot_version(void) { return SUREFOOT_VERSION; }

const char* surefoot_status_name(int status) {
    const auto index = static_cast<std::size_t>(status);
    return index < status_names.size() ? status_names[index] : "unknown";
}

surefoot_status surefoot_set_log_callback(surefoot_log_callback callback, void* user) {
    return guarded([&] {
        const auto sink = [callback, user](LogLevel level, std::string_view message) {
            const InCallback inside(InCallback::Kind::Log);
            // llama.cpp sometimes writes several lines at once.
            const std::string text = to_valid_utf8(message);
            for (const std::string_view line : split(text, '\n'))
                callback(user, level_of(level), std::string(line).c_str());
        };
        set_log_sink(callback != nullptr ? LogSink(sink) : nullptr, option_wording());
    });
}
