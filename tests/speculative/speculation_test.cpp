#include <gtest/gtest.h>

#include <array>
#include <random>

#include "base/json.h"
#include "constraint/lark.h"
#include "constraint/schema.h"
#include "speculative/speculator.h"
#include "support/scripted_decoder.h"
#include "support/toy_vocabulary.h"

namespace surefoot::testing {
namespace {

TEST(TextIndex, FindsTheLongestEndingBehindManyShortOnes) {
    TextIndex index(4096);
    index.append("the quick brown fox jumps. ");
    for (int i = 0; i < 50; ++i) index.append("a grey fox sleeps. ");
    const auto matches = index.find("and the quick brown fox ");
    ASSERT_EQ(matches.size(), 1U);
    EXPECT_EQ(matches[0].length, 20U);
    EXPECT_EQ(index.read(matches[0].end, 5), "jumps");
    EXPECT_LE(index.find("no fox ").size(), 8U);
    EXPECT_TRUE(index.find("nothing alike").empty());
}

TEST(TextIndex, ForgetsTheOldestText) {
    TextIndex index(256);
    index.append("alpha beta gamma");
    ASSERT_FALSE(index.find("alpha").empty());
    for (int i = 0; i < 100; ++i) index.append(std::to_string(i * 7919));
    index.append("delta epsilon");
    EXPECT_TRUE(index.find("alpha").empty());
    EXPECT_EQ(index.read(index.find("delta").at(0).end, 99), " epsilon");
}

// A machine on which a further token costs `share` of a step.
Planner planner_for(double share, bool recurrent = false) {
    Planner planner(recurrent);
    std::mt19937 random(1);
    for (int pass = 0; pass < 300; ++pass) {
        const std::size_t tokens = 1 + random() % 16;
        const double level = 20 + pass * 0.1;                // the context grows
        const double interruption = pass % 37 == 0 ? 8 : 1;  // and other processes run
        planner.record_pass(tokens, level * interruption * (1 + share * static_cast<double>(tokens - 1)));
    }
    return planner;
}

std::size_t planned(const Planner& planner, double rate, std::size_t sequences = 1, std::size_t recomputed = 1) {
    std::vector<Proposal> proposals(sequences, {.recomputed = recomputed});
    std::vector<Proposal*> pointers;
    for (Proposal& proposal : proposals) {
        for (double acceptance = rate; proposal.tokens.size() < 12; acceptance *= rate)
            proposal.tokens.push_back({acceptance});
        pointers.push_back(&proposal);
    }
    planner.plan(pointers, sequences, 60);
    return proposals[0].length;
}

TEST(Planner, LearnsTheCostOfATokenThroughDriftAndNoise) {
    for (const double share : {0.03, 0.2, 0.6}) {
        const CostCurve costs = planner_for(share).costs();
        EXPECT_NEAR(costs.token_ms() / costs.ms(1), share, 0.02 + 0.1 * share);
        EXPECT_NEAR(costs.ms(1), 50, 8);
    }
}

TEST(Planner, DraftsLongerWhereGuessesAreLikelierOrTokensCheaper) {
    const Planner dear = planner_for(0.4);
    EXPECT_EQ(planned(dear, 0.3), 0U);
    EXPECT_EQ(planned(dear, 0.6), 1U);
    EXPECT_GE(planned(dear, 0.95), 10U);
    EXPECT_GE(planned(planner_for(0.03), 0.6), 4U);
}

TEST(Planner, DraftsLessBesideOtherSequencesAndOnRecurrentModels) {
    EXPECT_LT(planned(planner_for(0.2), 0.7, 8), planned(planner_for(0.2), 0.7));
    Planner recurrent = planner_for(0.2, true);
    EXPECT_GT(planned(recurrent, 0.7), 0U);
    EXPECT_EQ(planned(recurrent, 0.7, 1, 30), 0U);
    for (int i = 0; i < 20; ++i) recurrent.record_checkpoint(100);
    EXPECT_EQ(planned(recurrent, 0.7), 0U);
}

// On experts a further token is dear in a small batch and cheap in a prompt, and four clients never run a batch of one.
TEST(Planner, DoesNotTakeCheapPromptsForCheapDrafts) {
    Planner planner(false);
    for (std::size_t pass = 0; pass < 100; ++pass) {
        const std::size_t tokens = pass % 20 == 0 ? 128 : 4 + pass % 5;
        planner.record_pass(tokens, tokens == 128 ? 150 : 12 + 1.7 * static_cast<double>(tokens));
    }
    // A sure guess saves a quarter of 18.8 ms, so one pays from a rate of 0.36.
    EXPECT_EQ(planned(planner, 0.25, 4), 0U);
    EXPECT_GT(planned(planner, 0.6, 4), 0U);
}

TEST(Planner, NeverEndsADraftInsideAForcedSpan) {
    Proposal proposal{{{0.9, false}, {0.9, false}, {0.9, true}, {0.8, false}, {0.8, false}}};
    planner_for(0.2).plan(std::array{&proposal}, 1, 60);
    EXPECT_EQ(proposal.length, 3U);
}

class Drafting : public ::testing::Test {
protected:
    // The text of the draft that follows `written`.
    std::string draft(const std::string& prompt, const std::string& written, const std::string& lark = "",
                      const Hints& hints = {}) {
        Guide guide(vocabulary_, lark.empty() ? nullptr : std::make_shared<Matcher>(compiler_.compile(lark)),
                    std::nullopt);
        Tokens tokens = vocabulary_->encode(prompt);
        tokens.push_back(toy_end);
        speculation_ = speculator_.start(tokens, 100, sampling_, hints);
        for (const Token token : vocabulary_->encode(written)) {
            tokens.push_back(token);
            guide.advance(token);
        }
        draft_ = speculator_.draft(*speculation_, tokens, guide, {.length = 40});
        return vocabulary_->decode(draft_.tokens_to(draft_.nodes.size() - 1));
    }

    void SetUp() override {
        for (std::size_t pass = 0; pass < 100; ++pass)
            speculator_.record_pass(1 + pass % 16, 100 + static_cast<double>(pass % 16));
    }

    static std::string lark_of(const char* schema) { return "start: " + Schema(parse_json(schema, "it")).lark(); }

    std::shared_ptr<const Vocabulary> vocabulary_ = toy_vocabulary({" Tromso", "Tro", "mso", "yes", "maybe"});
    ScriptedDecoder decoder_{vocabulary_, noise(1)};
    GrammarCompiler compiler_{vocabulary_};
    Speculator speculator_{decoder_, {.trees = false}};
    Sampling sampling_;
    std::unique_ptr<Speculation> speculation_;
    Draft draft_;
};

TEST_F(Drafting, HistoryMatchesTextThatWasSplitIntoOtherTokens) {
    EXPECT_TRUE(draft("They flew to Tromso in the dark.", "Tromso").starts_with(" "));
    EXPECT_EQ(draft_.nodes.at(1).origin, Origin::History);
    EXPECT_EQ(draft("They flew to Tromso in the dark.", "Bergamz"), "");
}

TEST_F(Drafting, HistoryCoversEarlierAnswersAndAPrediction) {
    speculator_.remember(vocabulary_->encode("Once upon a time there was a fox."));
    EXPECT_TRUE(draft("A tale, please.", "Once upon a time there was").starts_with(" a fox"));
    EXPECT_TRUE(
        draft("Fix it.", "static int main(", "", {.prediction = "static int main(void) {}"}).starts_with("void)"));
}

TEST_F(Drafting, OnlyTheStartOfAHugePredictionIsIndexed) {
    const Hints hints{.prediction =
                          "static int main(void) {}" + std::string(4 << 20, '.') + "unsigned count(long n) {}"};
    EXPECT_TRUE(draft("Fix it.", "static int main(", "", hints).starts_with("void)"));
    EXPECT_EQ(draft("Fix it.", "unsigned count(", "", hints), "");
}

TEST_F(Drafting, TheConstraintCutsADraftShort) {
    const std::string text = draft("call 555 0123 now", "555 01", lark_from_regex("[0-9 ]+"));
    EXPECT_TRUE(text.starts_with("23 "));
    EXPECT_EQ(text.find('n'), std::string::npos);
}

TEST_F(Drafting, OneDraftClosesAValueWritesTheNextKeyAndCopiesItsValue) {
    const std::string lark =
        lark_of(R"({"type": "object", "required": ["homeCity", "age"], "additionalProperties": false,
        "properties": {"homeCity": {"type": "string"}, "age": {"type": "integer"}}})");
    EXPECT_EQ(draft("Of 3 people, her home city is Tromso. Her age is 41.", R"({"homeCity": "Tro)", lark),
              R"(mso", "age": 41})");
    EXPECT_GT(std::ranges::count(draft_.nodes, Origin::Forced, &DraftNode::origin), 2);
}

TEST_F(Drafting, AValueIsFollowedAcrossLineEndsHoweverTheModelJoinedThem) {
    const std::string lark = lark_of(R"({"properties": {"address": {"type": "string"}}, "required": ["address"]})");
    const std::string receipt = "SHOP\r\n7 MILL\r\n  LANE\r\nOLD TOWN\r\nTOTAL";
    EXPECT_TRUE(draft(receipt, R"({"address": "7 MILL L)", lark).starts_with("ANE"));
    EXPECT_TRUE(draft(receipt, R"({"address": "7 MILL LANE,)", lark).starts_with(" OLD TOWN"));
}

TEST_F(Drafting, OptionalKeysFollowTheirDeclaredOrder) {
    const std::string lark =
        lark_of(R"({"type": "object", "properties": {"a": {"type": "null"}, "zone": {"type": "null"}}})");
    EXPECT_EQ(draft("Nothing to copy here.", R"({"a": null, ")", lark, {.keys = {"a", "zone"}}).substr(0, 4), "zone");
}

TEST_F(Drafting, AChoiceIsGuessedFromThePromptAndThenFromRecentChoices) {
    const std::string lark = lark_from_choices({"yes please", "maybe later"});
    EXPECT_EQ(draft("Well, maybe.", "", lark), "maybe later");
    for (int i = 0; i < 8; ++i) {
        draft("Well, maybe.", "", lark);
        speculator_.learn(*speculation_, draft_, 0, vocabulary_->find("yes").value_or(0));
    }
    EXPECT_EQ(draft("Well, maybe.", "", lark), "yes please");
}

TEST_F(Drafting, StopsWhereGuessesKeepFailingAndResumesWhenTheyWouldHaveHeld) {
    const auto after = [&](int rounds, Token picked) {
        for (int i = 0; i < rounds; ++i) {
            draft("one red fish, old fish", "a red");
            speculator_.learn(*speculation_, draft_, 0, picked);
        }
        return draft("one red fish, old fish", "a red");
    };
    for (std::size_t pass = 0; pass < 400; ++pass)
        speculator_.record_pass(1 + pass % 16, 100 + 15 * static_cast<double>(pass % 16));
    EXPECT_EQ(after(30, 'x'), "");
    EXPECT_TRUE(after(30, ' ').starts_with(" "));
}

}  // namespace
}  // namespace surefoot::testing
