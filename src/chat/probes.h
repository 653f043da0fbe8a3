// The messages and tools of trial renderings, whose words are easy to find again.
#pragma once

#include <cstddef>
#include <string_view>

#include "base/json_fwd.h"

namespace surefoot::probe {

inline constexpr std::string_view stem = "probe_";
inline constexpr std::string_view question = "probe_question";
inline constexpr std::string_view text = "probe_text";
inline constexpr std::string_view thought = "probe_thought";
inline constexpr std::string_view result = "probe_result";
inline constexpr std::string_view description = "probe_description";
inline constexpr std::string_view first_tool = "probe_one";
inline constexpr std::string_view second_tool = "probe_two";
inline constexpr std::string_view first_id = "probe0001";
inline constexpr std::string_view second_id = "probe0002";
// In alphabetical order, for templates that sort them.
inline constexpr std::string_view first_key = "probe_a";
inline constexpr std::string_view second_key = "probe_b";
inline constexpr std::string_view first_value = "probe_x";
inline constexpr std::string_view second_value = "probe_y";

Json message(std::string_view role, std::string_view content);
Json user();
Json assistant(std::string_view content);
// An assistant's message that calls the first tool, or both.
Json calling(const Json& arguments, std::size_t calls);
// Both keys with both values.
Json strings();
// A question, a call and its result.
Json round_trip();
Json tools();

}  // namespace surefoot::probe
