// `surefoot bench MODEL`
#include "base/os/os.h"
#include "bench/bench.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/hub_commands.h"

namespace surefoot::cli {

int run_bench(const ModelFlags& model, bench::Options options, const std::string& program) {
    options.program = os::own_program().value_or(program).string();
    options.model = locate_model(model.model);

    const auto add = [](std::vector<std::string>& list, const char* flag, const std::string& value) {
        list.insert(list.end(), {flag, value});
    };
    if (model.threads > 0) add(options.common_options, "--threads", std::to_string(model.threads));
    if (model.context > 0) add(options.common_options, "--ctx", std::to_string(model.context));
    if (model.cache_type != "f16") add(options.common_options, "--cache-type", model.cache_type);
    if (model.gpu_layers) add(options.common_options, "--gpu-layers", std::to_string(*model.gpu_layers));
    if (model.chat_template) add(options.common_options, "--chat-template", *model.chat_template);
    if (model.verbose) options.common_options.emplace_back("--verbose");
    if (model.speculate != "auto") add(options.default_options, "--speculate", model.speculate);
    if (model.kernels != "auto") add(options.default_options, "--kernels", model.kernels);
    if (model.draft) add(options.draft_options, "--draft", locate_model(*model.draft));
    if (model.draft_anyway) options.draft_options.emplace_back("--draft-anyway");
    const auto progress = [](const std::string& line) { print_note(line + "\n"); };
    return bench::run(options, {.table = print_result, .progress = progress}) ? exit_success : exit_negative;
}

}  // namespace surefoot::cli
