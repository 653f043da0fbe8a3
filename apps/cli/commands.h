// The commands that run a model. Each returns an exit status or throws Error.
#pragma once

#include <optional>
#include <string>

#include "cli/flags.h"

namespace surefoot::bench {
struct Options;
}

namespace surefoot::cli {

inline constexpr int exit_success = 0;
inline constexpr int exit_negative = 1;  // a negative verdict or an incomplete result
inline constexpr int exit_error = 2;

int run_prompt(const ModelFlags& model, const RequestFlags& request, const std::optional<std::string>& prompt,
               bool raw);
int run_batch(const ModelFlags& model, const RequestFlags& request, const std::string& file);
int run_extract(const ModelFlags& model, const RequestFlags& request, ExtractFlags flags);
int chat(const ModelFlags& model, const RequestFlags& request);
int run_agent(const ModelFlags& model, const RequestFlags& request, const AgentFlags& flags,
              const std::optional<std::string>& task);
int serve_mcp(const ModelFlags& model, const RequestFlags& request, const AgentFlags& flags);
int score(const ModelFlags& model, const RequestFlags& request, const std::optional<std::string>& text,
          const std::optional<std::string>& file, bool raw);
int run_worker(const WorkerFlags& flags);
int inspect(const ModelFlags& model, bool json);
int compat(const std::string& target, const std::string& draft, bool json);
int run_bench(const ModelFlags& model, bench::Options options, const std::string& program);

}  // namespace surefoot::cli
