// libFuzzer's entry points, for the target that SUREFOOT_FUZZ_TARGET names. A broken claim or undefined behaviour is
// written to the working folder and the run goes on, so that one fault does not hide the next.
#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <map>

#include <fmt/core.h>

#include "base/folders.h"
#include "fuzz/targets.h"

namespace {

using namespace surefoot::fuzz;

constexpr int kept_for_each_claim = 30;

const Target* chosen = nullptr;
bool undefined_behaviour = false;

void keep(const Finding& finding, std::string_view input) {
    static std::map<std::string, int> counts;
    if (++counts[finding.claim] > kept_for_each_claim) return;
    const std::string name = fmt::format("finding-{:016x}", std::hash<std::string_view>{}(input));
    std::ofstream(name, std::ios::binary) << input;
    std::cerr << name << " breaks \"" << finding.claim << "\": " << finding.detail << '\n';
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* /*count*/, char*** /*arguments*/) {
    chosen = std::ranges::find(targets, surefoot::first_of({"SUREFOOT_FUZZ_TARGET"}), &Target::name);
    if (chosen != targets.end()) return 0;
    std::cerr << "SUREFOOT_FUZZ_TARGET must name a folder of tests/fuzz/seeds\n";
    std::exit(2);
}

extern "C" [[gnu::visibility("default")]] void __ubsan_on_report() { undefined_behaviour = true; }

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    const std::string_view input(reinterpret_cast<const char*>(data), size);
    undefined_behaviour = false;
    const std::optional<Finding> finding = try_input(*chosen, input);
    if (undefined_behaviour) keep({"no behaviour is undefined", "see above"}, input);
    if (finding) keep(*finding, input);
    return finding ? -1 : 0;  // which keeps it out of the corpus
}
