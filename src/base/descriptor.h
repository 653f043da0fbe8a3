// A file descriptor that closes itself.
#pragma once

#include <unistd.h>

#include <utility>

namespace surefoot {

class Descriptor {
public:
    Descriptor() = default;
    explicit Descriptor(int number) : number_(number) {}
    Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
    Descriptor& operator=(Descriptor&& other) noexcept {
        reset(std::exchange(other.number_, -1));
        return *this;
    }
    ~Descriptor() { reset(); }

    int get() const { return number_; }
    bool is_open() const { return number_ >= 0; }
    void reset(int number = -1) {
        if (is_open()) close(number_);
        number_ = number;
    }

private:
    int number_ = -1;
};

}  // namespace surefoot
