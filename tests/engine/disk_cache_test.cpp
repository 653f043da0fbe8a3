// A new engine takes its prefixes from the disk, and computes the same logits as one without them.
#include <gtest/gtest.h>
#include <sys/stat.h>

#include <fstream>
#include <random>
#include <set>

#include "base/text.h"
#include "engine/disk/identity.h"
#include "engine/load.h"
#include "harness.h"
#include "support/captured_log.h"
#include "support/expect_error.h"
#include "support/scratch_folder.h"
#include "support/tiny_model.h"

namespace surefoot::testing {
namespace {

namespace fs = std::filesystem;

// The prefix, and then tokens of which the first differs for each seed below 200.
Tokens extended(Tokens prefix, std::size_t count, unsigned seed) {
    std::mt19937 random(seed);
    for (std::size_t i = 0; i < count; ++i)
        prefix.push_back(tiny_first_byte + static_cast<Token>(i == 0 ? seed : random() % 200));
    return prefix;
}

std::string content_of(const fs::path& path) {
    std::ifstream file(path, std::ios::binary);
    return {std::istreambuf_iterator<char>(file), {}};
}

struct Outcome {
    std::size_t cached = 0;
    std::vector<float> logits;  // of every generated token
};

Outcome outcome_of(Engine& engine, const Prompt& prompt, bool use_cache = true) {
    Outcome outcome;
    const auto note = [&](std::span<float> logits, TokenSpan /*tokens*/) {
        outcome.logits.insert(outcome.logits.end(), logits.begin(), logits.end());
    };
    const Answer answer = ask(engine, {.prompt = prompt, .use_cache = use_cache, .max_tokens = 3}, {.processor = note});
    EXPECT_FALSE(answer.last.error) << answer.last.error->what();
    outcome.cached = answer.last.timings.cache_n;
    return outcome;
}

class DiskCache : public ::testing::Test {
protected:
    std::unique_ptr<Engine> start(bool with_disk = true) const {
        LoadOptions chosen = options;
        if (with_disk) chosen.disk_cache = cache;
        return load_engine(std::make_shared<const Model>(path, model_options), chosen, disk::weights_identity(path));
    }

    // The cached tokens of a new engine's only request, whose logits must be those of an engine without the disk.
    std::size_t cached_after_restart(const Prompt& prompt) const {
        const Outcome outcome = outcome_of(*start(), prompt);
        expect_computed(outcome, prompt);
        return outcome.cached;
    }

    void expect_computed(const Outcome& outcome, const Prompt& prompt) const {
        const auto engine = start(false);
        const std::vector<float> expected = outcome_of(*engine, prompt).logits;
        ASSERT_EQ(outcome.logits.size(), expected.size());
        float difference = 0;
        for (std::size_t i = 0; i < expected.size(); ++i)
            difference = std::max(difference, std::abs(outcome.logits[i] - expected[i]));
        EXPECT_LE(difference, engine->batch_invariant() ? 0 : 0.1F);
    }

    void store(const Prompt& prompt) const { outcome_of(*start(), prompt); }

    // The most recently used first, which within a prompt is the order of its tokens.
    std::vector<fs::path> files() const {
        std::vector<fs::path> found(fs::directory_iterator(cache.folder), {});
        std::ranges::sort(found, std::greater(), [](const fs::path& file) { return fs::last_write_time(file); });
        return found;
    }

    std::uintmax_t stored_bytes() const {
        std::uintmax_t bytes = 0;
        for (const fs::path& file : files()) bytes += fs::file_size(file);
        return bytes;
    }

    TinyModel narrow{.width = 32, .feed_forward = 32, .heads = 1};
    ScratchFolder scratch;
    std::string path = write_tiny_model(scratch.path() / "m.gguf", narrow);
    disk::Options cache{scratch.path() / "new" / "cache"};
    ModelOptions model_options{.gpu_layers = 0};
    LoadOptions options{.threads = 1, .context = 512, .speculate = false};
    const Tokens tools = extended({}, 150, 1);
    const Prompt first{extended(tools, 20, 2)};
    const Prompt second{extended(tools, 20, 3)};
};

TEST_F(DiskCache, ANewEngineTakesTheSharedPrefixOfOneEarlierPrompt) {
    EXPECT_EQ(cached_after_restart(first), 0U);
    EXPECT_EQ(cached_after_restart(second), 150U);
    EXPECT_EQ(cached_after_restart(first), 169U);
    EXPECT_EQ(cached_after_restart({Tokens(tools.begin(), tools.begin() + 100)}), 99U);
    EXPECT_EQ(cached_after_restart({extended({}, 170, 4)}), 0U);
}

TEST_F(DiskCache, ItExtendsAPrefixThatIsInMemory) {
    const auto running = start();
    outcome_of(*running, {extended(Tokens(tools.begin(), tools.begin() + 70), 10, 5)});
    store(first);
    const Outcome outcome = outcome_of(*running, second);
    EXPECT_EQ(outcome.cached, 150U);
    expect_computed(outcome, second);
}

TEST_F(DiskCache, OldPrefixesInMemoryMakeRoomForAStoredOne) {
    options.context = 256;
    options.spare_slots = 1;
    store(first);
    const auto engine = start();
    outcome_of(*engine, {extended({}, 240, 6)});
    const Outcome outcome = outcome_of(*engine, second);
    EXPECT_EQ(outcome.cached, 150U);
    expect_computed(outcome, second);
}

TEST_F(DiskCache, RequestsThatRunTogetherShareWhatOneHasRead) {
    store(first);
    options.parallel = 4;
    options.context = 1024;
    std::vector<Request> requests;
    for (unsigned seed = 10; seed < 16; ++seed)
        requests.push_back({.prompt = {extended(tools, 40, seed)}, .max_tokens = 4});
    const auto engine = start();
    Ticket ticket = engine->submit(requests);
    collect(ticket);
    EXPECT_EQ(engine->stats().failed, 0U);
    EXPECT_EQ(engine->stats().totals.cache_n, 6U * 150);
}

TEST_F(DiskCache, ARequestThatDeclinesTheCacheNeitherReadsNorWrites) {
    outcome_of(*start(), first, false);
    EXPECT_TRUE(files().empty());
    store(first);
    EXPECT_EQ(outcome_of(*start(), first, false).cached, 0U);
}

TEST_F(DiskCache, OtherKernelsOrAnotherCacheTypeMissAndLeaveTheFilesAlone) {
    store(first);
    options.cache_type = CacheType::Q8_0;
    EXPECT_EQ(outcome_of(*start(), second).cached, 0U);
    EXPECT_EQ(outcome_of(*start(), first).cached, 150U);
    options.cache_type = CacheType::F16;
    const bool has_own_kernels = Model(path, model_options).instruction_set() != nullptr;
    model_options.kernels = Kernels::Stock;
    EXPECT_EQ(cached_after_restart(second), has_own_kernels ? 0U : 150U);
    model_options.kernels = Kernels::Auto;
    options = {.threads = 1, .context = 1024, .parallel = 2};
    EXPECT_EQ(cached_after_restart(second), 150U);
}

TEST_F(DiskCache, WeightsThatWereOverwrittenUnderTheSameSizeAndTimeMiss) {
    store(first);
    const fs::file_time_type time = fs::last_write_time(path);
    const std::uintmax_t size = fs::file_size(path);
    // The last weight, which no sample of the file covers.
    std::fstream(path, std::ios::in | std::ios::out | std::ios::binary).seekp(-4, std::ios::end).put('\x55');
    fs::last_write_time(path, time);
    ASSERT_EQ(fs::file_size(path), size);
    EXPECT_EQ(cached_after_restart(second), 0U);
}

TEST_F(DiskCache, EveryPartOfASplitModelCounts) {
    const std::string head = scratch.write("m-00001-of-00003.gguf", "one");
    scratch.write("m-00002-of-00003.gguf", "two");
    scratch.write("m-00003-of-00003.gguf", "three");
    const std::string before = disk::weights_identity(head);
    EXPECT_TRUE(disk::weights_identity(head) == before);
    scratch.write("m-00003-of-00003.gguf", "THREE");
    EXPECT_FALSE(disk::weights_identity(head) == before);
}

TEST_F(DiskCache, ADamagedFileIsAMissAndIsWrittenAgain) {
    store(first);
    const fs::path middle = files().at(1);
    const std::string whole = content_of(middle);
    std::vector<std::string> damaged{"", whole.substr(0, 50), whole.substr(0, whole.size() - 1), whole + "\n",
                                     content_of(files().at(0))};
    // In the version, the name, each count, the tokens, the state and the checksum.
    for (const std::size_t at :
         std::initializer_list<std::size_t>{16, 30, 97, 105, 120, whole.size() / 2, whole.size() - 1}) {
        damaged.push_back(whole);
        damaged.back()[at] ^= 0x40;
    }
    for (const std::string& bytes : damaged) {
        std::ofstream(middle, std::ios::binary) << bytes;
        EXPECT_EQ(outcome_of(*start(), second).cached, 64U);
        EXPECT_EQ(fs::file_size(middle), whole.size());
    }
    EXPECT_EQ(cached_after_restart(second), 169U);
}

TEST_F(DiskCache, AnotherModelsFileForTheSameTokensIsAMiss) {
    store(first);
    const std::string foreign = content_of(files().at(0));
    narrow.seed = 2;
    path = write_tiny_model(scratch.path() / "other.gguf", narrow);
    store(first);
    std::ofstream(files().at(0), std::ios::binary) << foreign;
    EXPECT_EQ(cached_after_restart(second), 0U);
}

TEST_F(DiskCache, AFileHasTheDocumentedFormat) {
    store({extended({}, 41, 1)});
    const fs::path file = files().at(0);
    const std::string bytes = content_of(file);
    EXPECT_TRUE(
        bytes.starts_with("surefoot prefix 1\n" + file.filename().string() + std::string("\x28\0\0\0\0\0\0\0", 8)));
    EXPECT_EQ(fs::status(file).permissions(), fs::perms::owner_read | fs::perms::owner_write);
    EXPECT_EQ(fs::status(cache.folder).permissions(), fs::perms::owner_all);
}

TEST_F(DiskCache, ThePromptThatWasUsedLongestAgoIsEvictedFromItsEnd) {
    const Prompt a{extended({}, 129, 1)};
    const Prompt b{extended({}, 129, 2)};
    const Prompt c{extended({}, 129, 3)};
    store(a);
    cache.bytes = stored_bytes() / 2 * 5;  // five blocks
    for (const Prompt& prompt : {b, a, c}) store(prompt);
    EXPECT_EQ(stored_bytes(), cache.bytes);
    EXPECT_EQ(cached_after_restart(a), 128U);
    EXPECT_EQ(cached_after_restart(c), 128U);
    EXPECT_EQ(cached_after_restart(b), 64U);
}

TEST_F(DiskCache, APromptLargerThanTheLimitKeepsItsBeginning) {
    const Prompt prompt{extended({}, 257, 1)};
    store(prompt);
    cache.bytes = stored_bytes() / 2;
    start();
    EXPECT_EQ(stored_bytes(), cache.bytes);
    const CapturedLog log;
    EXPECT_EQ(cached_after_restart(prompt), 128U);
    EXPECT_EQ(stored_bytes(), cache.bytes);
    EXPECT_TRUE(contains(log.text(), "raise cache_size")) << log.text();
}

TEST_F(DiskCache, LeftoversOfWritersAreRemovedAndNothingElse) {
    start();
    const std::string ids = std::string(32, 'a') + "-" + std::string(32, 'b');
    for (const std::string& name :
         {ids + ".partial", ids + ".prefix.bak", std::string("notes.prefix"), std::string("a.partial")})
        std::ofstream(cache.folder / name) << "some bytes";
    fs::create_symlink(path, cache.folder / (ids + ".prefix"));
    cache.bytes = 1;
    store(first);
    std::set<std::string> names;
    for (const fs::path& file : files()) names.insert(file.filename());
    EXPECT_EQ(names, (std::set<std::string>{ids + ".prefix", ids + ".prefix.bak", "notes.prefix", "a.partial"}));
}

TEST_F(DiskCache, APipeInPlaceOfAFileIsAMiss) {
    store(first);
    const fs::path file = files().at(0);
    fs::remove(file);
    ASSERT_EQ(mkfifo(file.c_str(), 0600), 0);
    EXPECT_EQ(cached_after_restart(second), 0U);
}

TEST_F(DiskCache, AFolderThatCannotBeUsedIsRefused) {
    start();
    for (const fs::perms others : {fs::perms::group_write, fs::perms::others_write}) {
        fs::permissions(cache.folder, fs::perms::owner_all | others);
        EXPECT_ERROR(start(), InvalidInput, "others can write to it");
    }
    cache.folder = path;
    EXPECT_ERROR(start(), Io, "Not a directory");
    cache.folder.clear();
    EXPECT_ERROR(start(), InvalidInput, "cache_dir needs a folder");
}

TEST_F(DiskCache, AFolderThatIsRemovedMeanwhileIsMadeAgain) {
    auto engine = start();
    fs::remove_all(cache.folder);
    outcome_of(*engine, first);
    engine.reset();
    EXPECT_EQ(cached_after_restart(second), 150U);
}

TEST_F(DiskCache, AFolderThatBecomesUnusableOnlyWarns) {
    const CapturedLog log;
    auto engine = start();
    fs::permissions(cache.folder, fs::perms::all);
    const Outcome outcome = outcome_of(*engine, first);
    engine.reset();
    expect_computed(outcome, first);
    EXPECT_TRUE(files().empty());
    EXPECT_TRUE(contains(log.text(), "others can write to it")) << log.text();
}

TEST_F(DiskCache, AConversationWritesOnlyItsNewTokens) {
    options.context = 1024;
    Tokens tokens = extended({}, 129, 1);
    store({tokens});
    const std::uintmax_t two_blocks = stored_bytes();
    for (unsigned turn = 0; turn < 3; ++turn) {
        const fs::path oldest = files().at(0);
        const fs::path link = scratch.path() / std::to_string(turn);
        fs::create_hard_link(oldest, link);
        tokens = extended(tokens, 128, turn);
        store({tokens});
        EXPECT_TRUE(fs::equivalent(oldest, link));
    }
    EXPECT_EQ(stored_bytes(), 4 * two_blocks);
}

TEST_F(DiskCache, OfManyDocumentsUnderOneInstructionOnlyTheFirstAndTheRepeatedAreStored) {
    const auto document = [](unsigned number) {
        return Prompt{.tokens = extended(extended({}, 64, 1), 65, number), .preamble_length = 64};
    };
    auto engine = start();
    for (unsigned number = 0; number < 24; ++number) outcome_of(*engine, document(number));
    outcome_of(*engine, document(23));
    engine.reset();
    EXPECT_EQ(files().size(), 1U + 16 + 1);
    EXPECT_EQ(cached_after_restart(document(23)), 128U);
    EXPECT_EQ(cached_after_restart(document(22)), 64U);
}

class DiskCacheWithCheckpoints : public DiskCache, public ::testing::WithParamInterface<TinyArchitecture> {
protected:
    DiskCacheWithCheckpoints() {
        narrow.architecture = GetParam();
        write_tiny_model(path, narrow);
    }
};

TEST_P(DiskCacheWithCheckpoints, OneEarlierPromptGivesItsPreamble) {
    store({.tokens = first.tokens, .preamble_length = 150});
    EXPECT_EQ(cached_after_restart({.tokens = second.tokens, .preamble_length = 150}), 150U);
    EXPECT_EQ(files().size(), 1U);
}

TEST_P(DiskCacheWithCheckpoints, OneEarlierPromptGivesAllButItsLastTokens) {
    store(first);
    EXPECT_EQ(cached_after_restart(second), 169U - 64);
}

TEST_P(DiskCacheWithCheckpoints, ThePlaceWhereTwoPromptsPartIsStoredForTheThird) {
    store({extended(tools, 200, 2)});
    EXPECT_EQ(cached_after_restart({extended(tools, 200, 3)}), 0U);
    EXPECT_EQ(cached_after_restart({extended(tools, 200, 4)}), 150U);
}

TEST_P(DiskCacheWithCheckpoints, ADamagedFileIsAMiss) {
    store(first);
    for (const fs::path& file : files()) {
        std::string bytes = content_of(file);
        bytes[bytes.size() - 100] ^= 1;
        std::ofstream(file, std::ios::binary) << bytes;
    }
    EXPECT_EQ(cached_after_restart(second), 0U);
    EXPECT_GT(cached_after_restart(second), 100U);
}

TEST_P(DiskCacheWithCheckpoints, AConversationIsNotStoredAtEveryTurn) {
    Tokens tokens = tools;
    for (unsigned turn = 0; turn < 6; ++turn) store({tokens = extended(tokens, 40, turn)});
    EXPECT_LE(files().size(), 4U);
    EXPECT_GE(cached_after_restart({tokens}), tokens.size() * 2 / 3 - 1);
}

INSTANTIATE_TEST_SUITE_P(Models, DiskCacheWithCheckpoints,
                         ::testing::Values(TinyArchitecture::SlidingWindow, TinyArchitecture::Mamba,
                                           TinyArchitecture::Hybrid));

}  // namespace
}  // namespace surefoot::testing
