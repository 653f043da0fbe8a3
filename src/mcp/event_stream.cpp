#include "mcp/event_stream.h"

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <utility>

#include "base/text.h"

namespace surefoot::mcp {

std::vector<std::string> EventStream::push(std::string_view bytes) {
    std::vector<std::string> events;
    for (const char byte : bytes) {
        const bool second_half = std::exchange(after_cr_, byte == '\r') && byte == '\n';
        if (byte != '\r' && byte != '\n') {
            line_ += byte;
        } else if (!second_half) {
            take_line(line_, events);
            line_.clear();
        }
    }
    return events;
}

void EventStream::reconnect() {
    EventStream fresh;
    fresh.id_ = fresh.last_id_ = last_id_;
    fresh.retry_ = retry_;
    *this = std::move(fresh);
}

void EventStream::take_line(std::string_view line, std::vector<std::string>& events) {
    if (std::exchange(first_line_, false) && line.starts_with("\xEF\xBB\xBF")) line.remove_prefix(3);
    if (line.empty()) {
        last_id_ = id_;
        if (!trim(data_).empty() && (type_.empty() || type_ == "message")) {
            data_.pop_back();
            events.push_back(std::move(data_));
        }
        data_.clear();
        type_.clear();
        return;
    }
    const std::string_view field = line.substr(0, line.find(':'));
    std::string_view value = line.substr(std::min(field.size() + 1, line.size()));
    if (value.starts_with(' ')) value.remove_prefix(1);

    if (field == "data") data_.append(value).push_back('\n');
    if (field == "event") type_ = value;
    if (field == "id" && value.find('\0') == std::string_view::npos) id_ = value;
    if (field == "retry") {
        std::uint32_t count = 0;
        const auto [end, error] = std::from_chars(value.data(), value.data() + value.size(), count);
        if (error == std::errc{} && end == value.data() + value.size()) retry_ = std::chrono::milliseconds(count);
    }
}

}  // namespace surefoot::mcp
