// The one place where the engine's updates become events.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "chat/reply.h"
#include "chat/request_compiler.h"

namespace surefoot {

class ReplyReader {
public:
    explicit ReplyReader(const CompiledRequest& compiled);

    // Throws the update's error.
    ReplyEvents read(Update update);

private:
    struct CallProgress {
        std::size_t bytes_sent = 0;
        bool judged = false;
    };
    struct Progress {
        std::string answer;
        Tokens tokens;
        std::size_t text_sent = 0;
        std::vector<CallProgress> calls;
    };

    void read_by_plan(const Update& update, ReplyEvents& events);
    Finished finished(const Update& update) const;

    std::shared_ptr<const format::ReplyPlan> plan_;
    std::size_t choices_per_prompt_;
    std::uint64_t id_;
    std::vector<Progress> choices_;
};

}  // namespace surefoot
