// Collects what is logged while it exists.
#pragma once

#include <string>
#include <string_view>

#include "base/log.h"

namespace surefoot::testing {

class CapturedLog {
public:
    explicit CapturedLog(LogLevel least = LogLevel::Warning) {
        set_log_sink([this, least](LogLevel level, std::string_view line) {
            if (level >= least) text_.append(line).push_back('\n');
        });
    }
    CapturedLog(const CapturedLog&) = delete;
    CapturedLog& operator=(const CapturedLog&) = delete;
    ~CapturedLog() { set_log_sink({}); }

    const std::string& text() const { return text_; }

private:
    std::string text_;
};

}  // namespace surefoot::testing
