// The table of recycled logits, its file, and the ranker of its candidates.
#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <fstream>
#include <limits>
#include <random>

#include "speculative/successor_ranker.h"
#include "speculative/successor_table.h"
#include "speculative/warm_start.h"
#include "support/expect_error.h"
#include "support/scratch_folder.h"
#include "support/toy_vocabulary.h"

namespace surefoot::testing {
namespace {

float chance_of(Token token, const Successors& successors) {
    const auto found = std::ranges::find(successors, token, &Successor::token);
    return found != successors.end() ? found->probability : 0;
}

void record_certain(SuccessorTable& table, const Tokens& context, Token next, int times = 1) {
    for (int i = 0; i < times; ++i) table.record(context, std::array{Successor{next, 1}});
}

TEST(Successors, AreTheSoftmaxOfARowsBestLogits) {
    constexpr float none = -std::numeric_limits<float>::infinity();
    const Successors successors = successors_in(std::array{0.0F, none, std::log(3.0F)});
    EXPECT_EQ(successors.at(0).token, 2);
    EXPECT_NEAR(chance_of(2, successors), 0.75, 1e-6);
    EXPECT_NEAR(chance_of(0, successors), 0.25, 1e-6);
    EXPECT_TRUE(successors_in(std::array{none, none}).empty());
}

TEST(SuccessorTable, PrefersTheLongestContextThatItHasMet) {
    SuccessorTable table(1024, 64);
    record_certain(table, {1, 2, 3}, 10, 3);
    record_certain(table, {7, 8, 3}, 20, 9);
    EXPECT_GT(chance_of(10, table.after(Tokens{1, 2, 3})), 0.9);
    const Successors by_last_token = table.after(Tokens{5, 5, 3});
    EXPECT_NEAR(chance_of(20, by_last_token) / chance_of(10, by_last_token), 3, 0.01);
    EXPECT_TRUE(table.after(Tokens{4}).empty());
}

TEST(SuccessorTable, KeepsItsSizeAndItsFrequentContextsUnderAFlood) {
    SuccessorTable table(256, 64);
    const std::size_t bytes = table.bytes();
    record_certain(table, {1}, 10, 5);
    for (Token token = 100; token < 20'000; ++token) record_certain(table, {token}, 3);
    EXPECT_EQ(table.bytes(), bytes);
    EXPECT_GT(chance_of(10, table.after(Tokens{1})), 0.5);
    EXPECT_LE(SuccessorTable::for_vocabulary(256'000).bytes(), 32'000'000U);
}

TEST(SuccessorRanker, LearnsWhichSourceToBelieve) {
    SuccessorRanker ranker;
    std::array<Candidate, 2> candidates{{{.token = 1, .shared = 0.8F}, {.token = 2, .shared = 0.1F, .own = 0.1F}}};
    ranker.rate(candidates);
    EXPECT_GT(candidates[0].chance, candidates[1].chance);
    for (int i = 0; i < 3000; ++i) {
        ranker.learn(candidates, i % 4 == 0 ? 99 : 2);
        ranker.rate(candidates);
    }
    EXPECT_LT(candidates[0].chance, 0.05);
    EXPECT_NEAR(candidates[1].chance, 0.75, 0.05);
}

class WarmStartFile : public ::testing::Test {
protected:
    void SetUp() override {
        WarmStart start{SuccessorTable::for_vocabulary(vocabulary_->size()), true};
        record_certain(start.table, {1, 2}, 10);
        write_warm_start(file_, *vocabulary_, start);
    }

    std::shared_ptr<const Vocabulary> vocabulary_ = toy_vocabulary({"one"});
    ScratchFolder folder_;
    std::filesystem::path file_ = folder_.path() / "m.gguf.drafts";
};

TEST_F(WarmStartFile, IsReadBackForItsOwnVocabularyAlone) {
    const std::optional<WarmStart> start = read_warm_start(file_, *vocabulary_);
    EXPECT_TRUE(start && start->complete && chance_of(10, start->table.after(Tokens{1, 2})) > 0.5);
    EXPECT_FALSE(read_warm_start(file_, *toy_vocabulary({"two"})));
    EXPECT_FALSE(read_warm_start(folder_.path() / "missing", *vocabulary_));
    EXPECT_FALSE(read_warm_start(folder_.path(), *vocabulary_));
}

TEST_F(WarmStartFile, IsIgnoredWhenCutShortAndHarmlessWhenDamaged) {
    const auto size = std::filesystem::file_size(file_);
    std::mt19937 random(1);
    for (int i = 0; i < 200; ++i) {
        SetUp();
        std::fstream(file_, std::ios::in | std::ios::out)
            .seekp(static_cast<std::streamoff>(random() % size))
            .put(static_cast<char>(random()));
        if (std::optional<WarmStart> start = read_warm_start(file_, *vocabulary_)) {
            record_certain(start->table, {1, 2}, 11);
            EXPECT_GT(chance_of(11, start->table.after(Tokens{1, 2})), 0);
        }
    }
    SetUp();
    std::filesystem::resize_file(file_, size - 1);
    EXPECT_FALSE(read_warm_start(file_, *vocabulary_));
}

TEST_F(WarmStartFile, ThatCannotBeWrittenIsAnError) {
    EXPECT_ERROR(write_warm_start(folder_.path() / "no" / "m", *vocabulary_, {SuccessorTable(4, 1)}), Io,
                 "cannot write");
}

}  // namespace
}  // namespace surefoot::testing
