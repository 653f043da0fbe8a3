// `surefoot compat TARGET DRAFT`
#include <fmt/core.h>

#include "base/json.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/hub_commands.h"
#include "model/model.h"
#include "speculative/compat.h"

namespace surefoot::cli {

int compat(const std::string& target, const std::string& draft, bool json) {
    const ModelDescription ours = describe_model(locate_model(target));
    const ModelDescription theirs = describe_model(locate_model(draft));
    const CompatResult verdict = check_compat(ours, theirs);
    if (json) {
        print_result(
            dump_spaced(
                {{"compatible", verdict.compatible}, {"rule", verdict.rule}, {"diagnostic", verdict.diagnostic}}) +
            "\n");
    } else {
        print_result(verdict.compatible ? "compatible\n"
                                        : fmt::format("incompatible ({}): {}\n", verdict.rule, verdict.diagnostic));
    }
    if (const std::string way = way_around(ours, theirs); !way.empty()) {
        print_note(fmt::format("--draft-anyway would run this pair {}\n", way));
    }
    return verdict.compatible ? exit_success : exit_negative;
}

}  // namespace surefoot::cli
