// Extends one request's slot with the longest stored prefix of its prompt. Files are found, read and checked on another
// thread, some at a time, and the request sits out the steps until that is done.
#pragma once

#include <cstddef>
#include <functional>
#include <future>
#include <string>
#include <vector>

#include "engine/disk/cache.h"
#include "engine/disk/lookup.h"
#include "engine/prompt.h"

namespace surefoot::disk {

class Restore {
public:
    // The slot holds a prefix of the prompt without its last token. The cache and the prompt outlive it.
    Restore(Cache& cache, const Prompt& prompt, Slot slot);
    Restore(const Restore&) = delete;
    Restore& operator=(const Restore&) = delete;
    // Waits for the files that are being read.
    ~Restore() = default;

    // Loads what has been read, and returns true once there is no more. `evict` frees cells, or returns false.
    bool advance(const std::function<bool()>& evict);
    // Once it is done. It ends before a segment that was damaged.
    const StoredPrefix& found() const { return found_; }

private:
    struct Piece {
        std::size_t end = 0;
        std::string state;
    };

    void start_reading(bool look_up);
    void read(bool look_up, std::size_t held);
    bool load(const Piece& piece);

    Cache& cache_;
    std::string root_;
    TokenSpan tokens_;
    Slot slot_;

    // The other thread has these to itself until `reading_` is ready.
    StoredPrefix found_;
    std::size_t next_ = 0;  // in the chain
    std::vector<Piece> pieces_;
    std::future<void> reading_;
};

}  // namespace surefoot::disk
