// What the tests of single kernels share. Each runs on every instruction set of this CPU.
#pragma once

#include <cstring>
#include <functional>
#include <limits>
#include <random>
#include <thread>
#include <vector>

#include <gtest/gtest.h>

#include "kernels/instruction_set.h"
#include "kernels/team.h"

namespace surefoot::kernels {

using Floats = std::vector<float>;
using Bytes = std::vector<std::byte>;

constexpr float unwritten = std::numeric_limits<float>::quiet_NaN();

inline void run_team(std::size_t size, const std::function<void(const Team&)>& work) {
    TeamState state;
    std::vector<std::thread> threads;
    for (std::size_t index = 0; index < size; ++index) {
        threads.emplace_back(work, Team{index, size, &state});
    }
    for (std::thread& thread : threads) thread.join();
    EXPECT_EQ(state.next_item, 0U);
}

inline bool same_bits(const float* a, const float* b, std::size_t count) {
    return std::memcmp(a, b, count * sizeof(float)) == 0;
}

class Kernel : public ::testing::Test {
protected:
    void SetUp() override {
        ASSERT_FALSE(sets.empty()) << "this test needs a CPU with AVX2 and FMA, or with Arm's dot products";
    }

    std::size_t between(std::size_t least, std::size_t most) { return least + random() % (most - least + 1); }

    Floats normal(std::size_t count, float deviation = 1) {
        std::normal_distribution<float> distribution(0, deviation);
        Floats values(count);
        for (float& value : values) value = distribution(random);
        return values;
    }

    const std::span<const InstructionSet* const> sets = supported_instruction_sets();
    std::mt19937 random{1};
};

}  // namespace surefoot::kernels
