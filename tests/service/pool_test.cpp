// The pool, on models that are only a size. Nothing here depends on how long anything takes.
#include "service/pool.h"

#include <gmock/gmock.h>

#include <atomic>
#include <future>
#include <map>
#include <random>
#include <set>
#include <thread>

#include "support/expect_error.h"
#include "support/scripted_decoder.h"
#include "support/toy_vocabulary.h"

namespace surefoot::testing {
namespace {

using ::testing::ElementsAre;

class PoolTest : public ::testing::Test {
protected:
    ModelSource source(const std::string& name, std::uint64_t bytes) {
        const auto inspect = [=, this] {
            if (absent == name) throw Error(ErrorCode::NotFound, "not on the disk");
            return ModelFacts{.memory = bytes};
        };
        const auto load = [=, this] {
            if (on_load) on_load(name);
            peak = std::max<std::uint64_t>(peak, resident += bytes);
            return LoadedModel{{nullptr, [=, this](Service*) { resident -= bytes; }}};
        };
        return {name, inspect, load};
    }

    void start(const std::map<std::string, std::uint64_t>& sizes, const PoolOptions& options) {
        std::vector<ModelSource> sources;
        for (const auto& [name, bytes] : sizes) sources.push_back(source(name, bytes));
        pool.emplace(std::move(sources), options);
    }

    std::vector<std::string> loaded() const {
        std::vector<std::string> names;
        for (const ModelStatus& model : pool->list()) {
            if (model.loaded) names.push_back(model.name);
        }
        return names;
    }

    // Returns once the request waits in the pool.
    std::future<Pool::Lease> ask(const std::string& name, const std::function<bool()>& abandoned = {}) {
        const std::size_t before = pool->status(name).waiting;
        auto lease = std::async(std::launch::async, [=, this] { return pool->acquire(name, abandoned); });
        while (pool->status(name).waiting == before) std::this_thread::yield();
        return lease;
    }

    // Returns once a request for this loaded model has had to wait.
    void await_closing(const std::string& name) {
        for (bool waited = false; !waited;) {
            try {
                pool->acquire(name, [&] { return waited = true; });
            } catch (const Error&) {
            }
        }
    }

    std::string absent;
    std::function<void(const std::string&)> on_load;
    std::atomic<std::uint64_t> resident = 0;
    std::atomic<std::uint64_t> peak = 0;
    std::optional<Pool> pool;
};

TEST_F(PoolTest, LoadsOnDemandAndTheLeastRecentlyUsedLeaves) {
    start({{"a", 10}, {"b", 10}, {"c", 10}}, {.memory = 25});
    EXPECT_THAT(loaded(), ElementsAre());
    for (const char* name : {"a", "b", "a", "c"}) pool->acquire(name);
    EXPECT_THAT(loaded(), ElementsAre("a", "c"));
    EXPECT_EQ(pool->status("a").loads, 1U);
    EXPECT_EQ(peak, 20U);
}

TEST_F(PoolTest, AnIdleModelLeavesBeforeAnOlderOneThatIsBusy) {
    start({{"a", 10}, {"b", 10}, {"c", 10}}, {.memory = 20});
    const Pool::Lease busy = pool->acquire("a");
    pool->acquire("b");
    pool->acquire("c");
    EXPECT_THAT(loaded(), ElementsAre("a", "c"));
}

TEST_F(PoolTest, ASmallModelStaysIfALargeOneHasToGoAnyway) {
    start({{"small", 1}, {"large", 10}, {"other", 10}}, {.memory = 12});
    for (const char* name : {"small", "large", "other"}) pool->acquire(name);
    EXPECT_THAT(loaded(), ElementsAre("other", "small"));
}

TEST_F(PoolTest, ABusyModelDrainsForOneThatWaitsAndThenComesBack) {
    start({{"a", 10}, {"b", 10}}, {.memory = 10});
    std::optional busy = pool->acquire("a");
    auto other = ask("b");
    await_closing("a");
    auto again = ask("a");
    EXPECT_THAT(loaded(), ElementsAre("a"));
    busy.reset();
    {
        const Pool::Lease lease = other.get();
        EXPECT_THAT(loaded(), ElementsAre("b"));
    }
    EXPECT_EQ(again.get().name(), "a");
    EXPECT_EQ(peak, 10U);
}

TEST_F(PoolTest, ARequestThatIsAbandonedStopsWaitingAndReopensTheBusyModel) {
    start({{"a", 10}, {"b", 10}}, {.memory = 10});
    const Pool::Lease busy = pool->acquire("a");
    std::atomic<bool> left = false;
    auto other = ask("b", [&] { return left.load(); });
    await_closing("a");
    auto again = ask("a");
    left = true;
    EXPECT_ERROR(other.get(), Busy, "abandoned");
    EXPECT_EQ(again.get().name(), "a");
    EXPECT_EQ(pool->status("b").loads, 0U);
}

TEST_F(PoolTest, ALoadHoldsUpOnlyTheRequestsForThatModelWhichShareIt) {
    std::promise<void> begun;
    std::promise<void> finish;
    on_load = [&, finished = finish.get_future().share()](const std::string& name) {
        if (name != "slow") return;
        begun.set_value();
        finished.wait();
    };
    start({{"quick", 10}, {"slow", 10}}, {.memory = 20});
    pool->acquire("quick");
    auto first = ask("slow");
    begun.get_future().wait();
    auto second = ask("slow");
    EXPECT_EQ(pool->acquire("quick").name(), "quick");
    EXPECT_THAT(loaded(), ElementsAre("quick"));
    finish.set_value();
    EXPECT_EQ(first.get().name(), second.get().name());
    EXPECT_EQ(pool->status("slow").loads, 1U);
}

TEST_F(PoolTest, AModelThatCannotBeLoadedIsRefusedWithoutDisturbingTheOthers) {
    absent = "absent";
    start({{"a", 10}, {"absent", 10}, {"huge", 3000}}, {.memory = 10});
    {
        const Pool::Lease busy = pool->acquire("a");
        EXPECT_ERROR(pool->acquire("huge"), TooLarge, "huge needs 3.0 kB, and the budget for all models is 10 B");
        EXPECT_ERROR(pool->acquire("absent"), NotFound, "not on the disk");
    }
    absent.clear();
    EXPECT_EQ(pool->acquire("absent").name(), "absent");
    EXPECT_FALSE(pool->status("absent").problem);
}

TEST_F(PoolTest, AFailedLoadTakesNoRoomAndIsTriedAgain) {
    on_load = [failed = false](const std::string&) mutable {
        if (!std::exchange(failed, true)) throw Error(ErrorCode::InvalidModel, "damaged");
    };
    start({{"a", 10}}, {.memory = 10});
    EXPECT_ERROR(pool->acquire("a"), InvalidModel, "damaged");
    EXPECT_THAT(loaded(), ElementsAre());
    EXPECT_EQ(pool->acquire("a").name(), "a");
}

TEST_F(PoolTest, NamesResolveWithoutTheirCaseOrDefaultTagAndOthersAreRefused) {
    start({{"Fast", 1}, {"llama:latest", 1}}, {});
    EXPECT_EQ(pool->acquire("fast:latest").name(), "Fast");
    EXPECT_EQ(pool->acquire("llama").name(), "llama:latest");
    EXPECT_ERROR(pool->acquire("llama:8b"), NotFound, "the models here are Fast, llama:latest");
    EXPECT_ERROR(pool->acquire(""), InvalidInput, "model is required");
    EXPECT_ERROR(Pool({source("a", 1), source("a", 2)}, {}), InvalidInput, "two models are called a");
}

TEST_F(PoolTest, TheFallbackAnswersToAnyNameAndFitsTheDefaultBudget) {
    start({{"only", std::uint64_t{1} << 60}, {"other", 1}}, {.fallback = "only"});
    EXPECT_EQ(pool->acquire("gpt-4").name(), "only");
    EXPECT_EQ(pool->acquire("other").name(), "other");
    EXPECT_ERROR(pool->own_status("gpt-4"), NotFound, "only, other");
}

TEST_F(PoolTest, ManyThreadsAllGetTheirModelsWithinTheBudget) {
    const std::vector<std::string> names{"a", "b", "c", "d"};
    start({{"a", 3}, {"b", 5}, {"c", 7}, {"d", 12}}, {.memory = 12});
    std::vector<std::jthread> clients;
    for (unsigned seed = 0; seed < 8; ++seed) {
        clients.emplace_back([&, seed] {
            std::mt19937 random(seed);
            for (int i = 0; i < 100; ++i) {
                const std::string& name = names[random() % names.size()];
                const Pool::Lease lease = pool->acquire(name);
                std::this_thread::yield();
                EXPECT_TRUE(pool->status(name).loaded);
            }
        });
    }
    clients.clear();
    EXPECT_EQ(peak, 12U);
}

TEST(Pool, EnginesTakeTurnsOnOneThreadAndTheirCountsOutliveThem) {
    std::set<std::thread::id> threads;
    const auto scripted = [&](const std::string& name) {
        const auto load = [&, name] {
            auto decoder = std::make_unique<ScriptedDecoder>(toy_vocabulary(), noise(1));
            decoder->on_forward = [&](auto) { threads.insert(std::this_thread::get_id()); };
            auto engine = std::make_unique<Engine>(std::move(decoder), EngineOptions{});
            return LoadedModel{std::make_shared<Service>(std::move(engine), name, TemplateSources{})};
        };
        return ModelSource{name, [] { return ModelFacts{.memory = 1}; }, load};
    };
    Pool pool({scripted("a"), scripted("b"), scripted("c")}, {.memory = 2});
    CompletionRequest request{.prompts = {"Once"}};
    request.options.max_tokens = 5;
    request.options.ignore_eos = true;
    std::vector<std::jthread> clients;
    for (const char* name : {"a", "b", "c"}) {
        clients.emplace_back([&, name] {
            for (int i = 0; i < 4; ++i) {
                const Pool::Lease lease = pool.acquire(name);
                lease.service().start(request).wait();
            }
        });
    }
    clients.clear();
    EXPECT_EQ(threads.size(), 1U);
    for (const ModelStatus& model : pool.list()) EXPECT_EQ(model.stats.totals.predicted_n, 20U) << model.name;
}

}  // namespace
}  // namespace surefoot::testing
