// Limits on requests. Each is far above real use; past one comes a quick refusal. docs/server.md lists them.
#pragma once

#include <cstddef>

namespace surefoot::limits {

inline constexpr std::size_t json_depth = 256;
inline constexpr std::size_t body_bytes = std::size_t{16} << 20;
inline constexpr std::size_t text_file_bytes = std::size_t{1} << 30;
inline constexpr std::size_t queued_requests = 256;
inline constexpr std::size_t messages = 10000;
inline constexpr std::size_t tools = 512;
inline constexpr std::size_t choices = 64;  // `n`
inline constexpr std::size_t images = 64;
inline constexpr std::size_t image_bytes = std::size_t{32} << 20;
inline constexpr std::size_t image_pixels = 64'000'000;
inline constexpr std::size_t image_aspect = 200;
inline constexpr std::size_t stop_strings = 64;
inline constexpr std::size_t stop_bytes = 1024;
inline constexpr std::size_t top_logprobs = 20;
inline constexpr std::size_t retries = 8;          // fresh attempts at a value that the validator refused
inline constexpr std::size_t repeated_keys = 256;  // times that an answer goes back from a key that it has already

}  // namespace surefoot::limits
