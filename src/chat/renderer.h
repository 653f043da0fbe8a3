// Runs a chat template, and gives it each field of a conversation under the name and in the form that it reads. Trial
// renderings show which those are. Immutable, and safe to share between threads.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "base/json_fwd.h"
#include "chat/jinja.h"
#include "model/vocabulary.h"

namespace surefoot {

// What a template shows of a conversation.
struct Abilities {
    bool system = true;
    bool late_system = true;
    bool tools = true;
    bool results = true;
    bool thoughts = false;
    bool thinking_switch = true;  // `enable_thinking` changes the prompt
};

class Renderer {
public:
    // Throws InvalidInput for a source that is not Jinja.
    Renderer(const std::string& source, std::shared_ptr<const Vocabulary> vocabulary);

    const Vocabulary& vocabulary() const { return *vocabulary_; }
    const Abilities& abilities() const { return abilities_; }

    // `messages` are as history_of() gives them. Throws InvalidInput with the template's own complaint.
    std::string render(const Json& messages, const Json& tools, const Json& variables,
                       bool generation_prompt = true) const;
    // Empty where render() throws.
    std::string try_out(const Json& messages, const Json& tools, const Json& variables,
                        bool generation_prompt = true) const;

private:
    enum class Ids : std::uint8_t {
        AsGiven,
        Short,  // nine letters and digits
        Named,  // functions.NAME:NUMBER, which is all that the template shows of the name
    };

    void find_content_form();
    void find_image_placeholder();
    void find_tools_variable();
    void find_call_form();
    void find_thought_field();
    void find_thinking_switch();
    bool shows(const Json& messages, std::string_view text, const Json& tools) const;
    void adapt(Json& message) const;

    std::shared_ptr<const Vocabulary> vocabulary_;
    Jinja jinja_;
    Abilities abilities_;

    bool content_as_parts_ = false;
    std::string image_placeholder_;       // what the template writes for an image, if it knows of them
    bool calls_without_content_ = false;  // a message with calls has null as its content
    bool arguments_as_text_ = false;
    Ids ids_ = Ids::AsGiven;
    std::string thought_field_ = "reasoning_content";  // empty for a part of the content
    bool thought_beside_text_ = true;                  // a message with calls may have both
    std::string tools_variable_ = "tools";
    std::string thinking_variable_ = "enable_thinking";
};

}  // namespace surefoot
