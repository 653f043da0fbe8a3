// One text or image in, one record out. A text that the context cannot hold is read in parts. Safe to share between
// threads.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "chat/chat_request.h"
#include "constraint/schema.h"
#include "extract/document.h"
#include "extract/outcome.h"
#include "service/service.h"

namespace surefoot::extract {

inline constexpr std::size_t default_max_tokens = 4096;

// Throws InvalidInput if the request has none.
const Json& schema_of(const ChatRequest& request);

class Extractor {
public:
    // `request` has the schema, the options and any system message; each text is added to it as the user's. The service
    // must outlive the extractor. Throws what the service would throw for any text.
    Extractor(Service& service, ChatRequest request);

    // Throws Error for an empty text or an answer that was cut short, and what `waiting` throws.
    Record extract(std::string_view text, const Waiting& waiting) const;

private:
    ChatRequest request_for(std::string_view text) const;
    Exchange start(const ChatRequest& request, const Waiting& waiting) const;
    Record read_image(std::string_view bytes, const Waiting& waiting) const;
    Record record_for(const ChatRequest& request, const Waiting& waiting) const;

    Service& service_;
    ChatRequest request_;
    Schema schema_;
    std::size_t budget_;  // the tokens of text in one part
};

}  // namespace surefoot::extract
