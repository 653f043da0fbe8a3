#include <gtest/gtest.h>

#include "base/text.h"
#include "support/scratch_folder.h"
#include "support/tiny_model.h"
#include "surefoot/surefoot.h"

extern "C" surefoot_status compare_files(const char* target_path, const char* draft_path,
                                         surefoot_compat_result* result);

namespace surefoot::testing {
namespace {

TEST(CApi, GivesTheVerdictOnTwoFiles) {
    const ScratchFolder folder;
    const std::string plain = write_tiny_model(folder.path() / "a.gguf", {.vocabulary_only = true});
    const std::string mamba = write_tiny_model(folder.path() / "b.gguf", {.architecture = TinyArchitecture::Mamba});
    surefoot_compat_result result{};
    ASSERT_EQ(compare_files(mamba.c_str(), plain.c_str(), &result), SUREFOOT_OK);
    EXPECT_EQ(result.compatible, 0);
    EXPECT_STREQ(result.rule, "architecture");
    ASSERT_EQ(compare_files(plain.c_str(), mamba.c_str(), &result), SUREFOOT_OK);
    EXPECT_EQ(result.compatible, 1);
    EXPECT_STREQ(result.diagnostic, "");

    EXPECT_EQ(compare_files(plain.c_str(), "absent.gguf", &result), SUREFOOT_NOT_FOUND);
    EXPECT_TRUE(contains(surefoot_last_error(), "absent.gguf"));
}

TEST(CApi, ANullHandleIsADiagnostic) {
    surefoot_compat_result result{.size = sizeof result, .compatible = 1};
    EXPECT_EQ(surefoot_speculative_compat(nullptr, nullptr, &result), SUREFOOT_INVALID_ARGUMENT);
    EXPECT_EQ(result.compatible, 0);
    EXPECT_TRUE(contains(result.diagnostic, "null"));
    EXPECT_EQ(surefoot_speculative_compat(nullptr, nullptr, nullptr), SUREFOOT_INVALID_ARGUMENT);
    EXPECT_EQ(surefoot_model_info_open(nullptr, nullptr), SUREFOOT_INVALID_ARGUMENT);
}

}  // namespace
}  // namespace surefoot::testing
