// Runs what a request costs before it reaches an engine: parsing, rendering, tokenizing and compiling. Few do so at
// once, and at a low priority, so that no number of them takes the cores from the requests that are generating.
#pragma once

#include <condition_variable>
#include <cstddef>
#include <functional>
#include <mutex>

namespace surefoot::server {

class Preparation {
public:
    // Larger requests have a lane of their own, where an ordinary one never waits behind them.
    static constexpr std::size_t large_bytes = std::size_t{64} << 10;

    explicit Preparation(std::ptrdiff_t cores);

    // Waits for its turn, runs `work` on another thread, and throws what that threw.
    void run(std::size_t request_bytes, const std::function<void()>& work);

private:
    class Lane {
    public:
        explicit Lane(std::ptrdiff_t places) : places_(places) {}
        void lock();
        void unlock();

    private:
        std::mutex mutex_;
        std::condition_variable turn_;
        std::ptrdiff_t places_;  // arrivals below this number may enter
        std::ptrdiff_t arrivals_ = 0;
    };

    Lane ordinary_;
    Lane large_;
};

}  // namespace surefoot::server
