// The size of the team on a simulated machine, whose scheduler gives every runnable thread a share by its weight.
#include "model/team_size.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <utility>

#include "support/scripted_decoder.h"

namespace surefoot::testing {
namespace {

struct Machine {
    int cores = 2;
    double rivals = 0;  // the weight of the other runnable threads, where one of the team's has 1
    SimulatedClock clock;
    double run_delay_ms = 0;
    TeamSize team{clock, [this] { return std::exchange(run_delay_ms, 0); }};

    // Runs passes of 10 ms, and gives the share of them that had each size.
    std::map<int, double> run(int seconds, int limit) {
        std::map<int, double> shares;
        for (int pass = 0; pass < 100 * seconds; ++pass) {
            const int size = team.choose(limit);
            shares[size] += 0.01 / seconds;
            run_delay_ms += 10 * size * std::max(0.0, 1 - cores / (size + rivals));
            clock.ms += 10;
        }
        return shares;
    }
};

TEST(TeamSize, AQuietMachineKeepsEveryThread) {
    Machine machine{.cores = 8};
    EXPECT_NEAR(machine.run(10, 8)[8], 1, 1e-6);
}

TEST(TeamSize, ABusyCoreCostsOneThreadUntilItIsFreeAgain) {
    for (const int cores : {2, 4, 16}) {
        Machine machine{.cores = cores, .rivals = 1};
        EXPECT_GT(machine.run(60, cores)[cores - 1], 0.95) << cores;
        machine.rivals = 0;
        machine.run(5, cores);
        EXPECT_NEAR(machine.run(5, cores)[cores], 1, 1e-6) << cores;
    }
}

TEST(TeamSize, AThreadOfLowPriorityCostsNone) {
    Machine machine{.rivals = 0.33};
    EXPECT_NEAR(machine.run(10, 2)[2], 1, 1e-6);
}

TEST(TeamSize, MoreThreadsThanCoresComeDownToTheCores) {
    Machine machine{.cores = 4};
    EXPECT_GT(machine.run(60, 32)[4], 0.95);
}

TEST(TeamSize, AnOverloadedMachineLeavesOneThreadAndRecoversWithinSeconds) {
    Machine machine{.cores = 16, .rivals = 64};
    EXPECT_GT(machine.run(60, 16)[1], 0.9);
    machine.rivals = 0;
    machine.run(5, 16);
    EXPECT_NEAR(machine.run(1, 16)[16], 1, 1e-6);
}

TEST(TeamSize, ALowerLimitHoldsAtOnce) {
    Machine machine{.cores = 8, .rivals = 2};
    machine.run(5, 8);
    EXPECT_NEAR(machine.run(5, 3)[3], 1, 1e-6);
}

}  // namespace
}  // namespace surefoot::testing
