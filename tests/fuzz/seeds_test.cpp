// Each fuzz target on its seeds, among which are the inputs that once broke it.
#include <filesystem>
#include <fstream>
#include <iterator>

#include <gtest/gtest.h>

#include "fuzz/targets.h"

namespace surefoot::fuzz {
namespace {

class Seeds : public ::testing::TestWithParam<Target> {};

TEST_P(Seeds, BreakNoClaim) {
    const auto folder = std::filesystem::path(SUREFOOT_SOURCE_DIR) / "tests/fuzz/seeds" / GetParam().name;
    ASSERT_FALSE(std::filesystem::is_empty(folder));
    for (const auto& seed : std::filesystem::directory_iterator(folder)) {
        std::ifstream file(seed.path(), std::ios::binary);
        if (const auto finding = try_input(GetParam(), std::string(std::istreambuf_iterator<char>(file), {})))
            ADD_FAILURE() << seed.path() << " breaks \"" << finding->claim << "\": " << finding->detail;
    }
}

INSTANTIATE_TEST_SUITE_P(Fuzzing, Seeds, ::testing::ValuesIn(targets),
                         [](const auto& target) { return std::string(target.param.name); });

}  // namespace
}  // namespace surefoot::fuzz
