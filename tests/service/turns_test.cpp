// How the models of a pool share the cores, on a simulated clock.
#include "model/turns.h"

#include <gtest/gtest.h>

#include <atomic>
#include <thread>

#include "support/expect_error.h"
#include "support/scripted_decoder.h"

namespace surefoot::testing {
namespace {

TEST(Turns, AreAPlainCallUnlessTheCoresAreShared) {
    const auto thread_of_a_step = [] {
        std::thread::id id;
        take_turn([&] { id = std::this_thread::get_id(); });
        return id;
    };
    std::shared_ptr<void> shared = share_cores();
    EXPECT_NE(thread_of_a_step(), std::this_thread::get_id());
    shared.reset();
    EXPECT_EQ(thread_of_a_step(), std::this_thread::get_id());
}

TEST(Turns, GiveEachCallerTheSameTimeWhateverItsStepsTake) {
    SimulatedClock clock;
    const std::shared_ptr<void> shared = share_cores(clock);
    int slow_steps = 0;
    int quick_steps = 0;
    std::atomic<bool> quick_began = false;
    std::jthread quick([&] {
        take_turns([&] {
            quick_began = true;
            clock.ms += 1;
            quick_steps += slow_steps > 0 ? 1 : 0;
            return slow_steps < 11;
        });
    });
    while (!quick_began) std::this_thread::yield();
    take_turns([&] {
        clock.ms += 10;
        return ++slow_steps < 11;
    });
    quick.join();
    EXPECT_NEAR(quick_steps, 100, 3);
}

TEST(Turns, HandAnErrorToTheCallerEvenFromWithinAnotherTurn) {
    const std::shared_ptr<void> shared = share_cores();
    EXPECT_ERROR(take_turn([] { take_turn([] { throw Error(ErrorCode::Io, "failed"); }); }), Io, "failed");
}

}  // namespace
}  // namespace surefoot::testing
