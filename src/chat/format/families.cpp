#include "chat/format/families.h"

#include <array>
#include <vector>

namespace surefoot::format {
namespace {

// Calls of the form {"name": NAME, "arguments": ARGUMENTS}.
CallSyntax json_objects(const std::string& before, const std::string& between, const std::string& after) {
    return {.open = to_node(before + R"({"name": ")"),
            .call = sequence(tool_name(), R"(", "arguments": )", tool_arguments()),
            .separator = to_node("}" + between + R"({"name": ")"),
            .close = to_node("}" + after),
            .codec = json_codec()};
}

void hermes(ReplyFormat& format) {
    if (!format.calls.codec)
        format.calls = json_objects("<tool_call>\n", "\n</tool_call>\n<tool_call>\n", "\n</tool_call>");
    // After a thought, some models leave the tags out.
    format.calls.bare_open = to_node(R"({"name": ")");
}

void granite_3(ReplyFormat& format) {
    format.calls = json_objects("<|tool_call|>[", ", ", "]");
    format.text = Wrapper{to_node("<response>"), "</response>", "<response></response>"};
}

void lfm2(ReplyFormat& format) {
    if (format.calls.codec) return;
    format.calls = {
        .open = to_node("<|tool_call_start|>["),
        .call = sequence(tool_name(), "(", tool_arguments()),
        .separator = to_node(", "),
        .close = to_node("]<|tool_call_end|>"),
        .codec = member_codec(
            {.none = ")", .before_value = {"="}, .next = ", ", .last = ")", .notation = {Notation::Kind::Python}}),
        .text_after = true};
}

// Its template names the recipient before the channel, and its models mostly after.
void harmony(ReplyFormat& format) {
    const Node channel = sequence("<|channel|>", choice("commentary", "analysis"));
    const Node recipient = sequence(" to=functions.", tool_name());
    const Node json = choice(" json", " <|constrain|>json", "<|constrain|>json");
    format.text = Wrapper{sequence("<|channel|>final", maybe(json), "<|message|>")};
    format.calls = {.call = sequence(choice(sequence(recipient, channel), sequence(channel, recipient)), usually(json),
                                     "<|message|>", tool_arguments()),
                    .codec = json_codec(),
                    .preamble = Wrapper{to_node("<|channel|>commentary<|message|>"), "<|end|><|start|>assistant"}};
}

constexpr std::array known_families{
    Family{"harmony", "<|channel|>commentary", harmony},
    Family{"hermes", "<tool_call>\n{\"name\":", hermes},
    Family{"qwen-xml", "<tool_call>\n<function="},
    Family{"glm", "<arg_key>"},
    Family{"gemma4", "<|tool_call>call:"},
    Family{"deepseek-dsml", "<｜DSML｜invoke"},
    Family{"deepseek", "<｜tool▁call▁begin｜>"},
    Family{"kimi", "<|tool_call_argument_begin|>"},
    Family{"minimax", "<minimax:tool_call>"},
    Family{"mistral", "[TOOL_CALLS]"},
    Family{"cohere", R"("tool_name":)"},
    Family{"llama3", R"(", "parameters": {)"},
    Family{"lfm2", "<|tool_call_start|>", lfm2},
    Family{"lfm2", "List of tools: ", lfm2},
    Family{"granite3", "tools<|end_of_role|>", granite_3},
    // Some copies of SmolLM3's template have lost all mention of tools.
    Family{"hermes", "Reasoning Mode: /", hermes},
};

}  // namespace

std::span<const Family> families() { return known_families; }

std::span<const ThoughtSyntax> known_thoughts() {
    static const std::vector<ThoughtSyntax> thoughts{
        {"<think>", "</think>"},
        {"[THINK]", "[/THINK]", "", "", ""},
        {"<seed:think>", "</seed:think>"},
        {"<mm:think>", "</mm:think>", "", "", ""},
        {"<|START_THINKING|>", "<|END_THINKING|>", "", "", ""},
        {"<|channel|>analysis<|message|>", "<|end|><|start|>assistant", "", "", ""},
        {"<|channel>thought", "<channel|>", "", "\n", ""},
        {"<|inner_prefix|>", "<|inner_suffix|>", "", "", ""},
        {"<|open|>think<|sep|>", "<|close|>think<|sep|>", "", "", ""},
        {"Here are my reasoning steps:", "[BEGIN FINAL RESPONSE]", "", "\n", "\n"},
    };
    return thoughts;
}

std::span<const std::string_view> known_turn_ends() {
    static constexpr std::array<std::string_view, 3> ends{"<|eom_id|>", "<|tool_response>", "<|call|>"};
    return ends;
}

CallSyntax generic_calls() { return json_objects("<tool_call>", "</tool_call>\n<tool_call>", "</tool_call>"); }

}  // namespace surefoot::format
