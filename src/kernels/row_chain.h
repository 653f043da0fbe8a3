// Runs consecutive operations on rows, such as a residual sum, a norm and its weights, as one task. A thread takes a
// token through all of them while its rows are in the cache, and the team waits only where memory is reused.
#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "kernels/instruction_set.h"
#include "kernels/team.h"

namespace surefoot::kernels {

// The rows of a tensor, by its three outer dimensions. A dimension that is shorter than the output's repeats.
struct Rows {
    std::byte* data = nullptr;
    std::size_t bytes = 0;  // of one row
    std::array<std::size_t, 3> extents{1, 1, 1};
    std::array<std::size_t, 3> strides{};  // in bytes
};

struct RowOperation {
    RowFunction function;
    Rows output;
    Rows left;
    Rows right;  // without data, if the function has no use for it
    // If this has data, it has a 32-bit integer in place of each row of the output, which names the row of `right`.
    Rows ids;
};

class RowChain {
public:
    void append(const RowOperation& operation);
    void run(const InstructionSet& set, const Team& team) const;

private:
    // The threads divide the output's outermost dimension, which is mostly that of the tokens. Each index is a slice.
    struct Link {
        RowOperation operation;
        std::size_t dimension;
        std::size_t slices;
        bool waits;  // for the whole team to finish the links before it
    };

    bool can_follow_at_once(const Link& link) const;

    std::vector<Link> links_;
};

}  // namespace surefoot::kernels
