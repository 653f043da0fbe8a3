// The chat tests' templates, one for each kind of reply format, and a vocabulary in which some markers are tokens.
#pragma once

#include <memory>
#include <string>

#include "base/error.h"
#include "base/text_file.h"
#include "support/toy_vocabulary.h"

namespace surefoot::fuzz {

inline const std::shared_ptr<const Vocabulary>& marker_vocabulary() {
    static const auto vocabulary =
        testing::toy_vocabulary({}, {"<tool_call>", "</tool_call>", "[TOOL_CALLS]", "[ARGS]", "</arg_value>", "<|q|>",
                                     "｜ML｜", "<|channel|>", "<|message|>", "<think>", "</think>"});
    return vocabulary;
}

// The empty name gives no template.
inline std::string template_named(const std::string& name) {
    if (name.find_first_not_of("abcdefghijklmnopqrstuvwxyz") != std::string::npos)
        throw Error(ErrorCode::NotFound, "there is no such template");
    return name.empty() ? "" : read_text_file(SUREFOOT_SOURCE_DIR "/tests/chat/templates/" + name + ".jinja");
}

}  // namespace surefoot::fuzz
