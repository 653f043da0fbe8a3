#include "server/preparation.h"

#include <atomic>
#include <future>
#include <stdexcept>
#include <thread>
#include <vector>

#include <gtest/gtest.h>

namespace surefoot::server {
namespace {

TEST(Preparation, AnOrdinaryRequestDoesNotWaitForALargeOne) {
    Preparation preparation(2);
    std::promise<void> entered;
    std::promise<void> released;
    const std::jthread large([&] {
        preparation.run(Preparation::large_bytes, [&] {
            entered.set_value();
            released.get_future().wait();
        });
    });
    entered.get_future().wait();
    bool ran = false;
    preparation.run(100, [&] { ran = true; });
    released.set_value();
    EXPECT_TRUE(ran);
}

TEST(Preparation, OnTwoCoresLargeRequestsTakeTurnsAndAFailureFreesItsPlace) {
    Preparation preparation(2);
    std::atomic<int> inside = 0;
    std::atomic<int> failures = 0;
    const auto work = [&] {
        EXPECT_EQ(++inside, 1);
        std::this_thread::yield();
        --inside;
        throw std::runtime_error("refused");
    };
    {
        std::vector<std::jthread> requests;
        for (int i = 0; i < 16; ++i) {
            requests.emplace_back([&] {
                try {
                    preparation.run(Preparation::large_bytes, work);
                } catch (const std::runtime_error&) {
                    ++failures;
                }
            });
        }
    }
    EXPECT_EQ(failures, 16);
}

}  // namespace
}  // namespace surefoot::server
