#include "kernels/row_chain.h"

#include <algorithm>
#include <cstdint>
#include <cstring>

namespace surefoot::kernels {
namespace {

using Index = std::array<std::size_t, 3>;

std::byte* row_at(const Rows& rows, const Index& index) {
    std::byte* row = rows.data;
    for (std::size_t dimension = 0; dimension < index.size(); ++dimension) {
        const std::size_t extent = rows.extents[dimension];
        if (extent == 1) continue;
        row += (index[dimension] < extent ? index[dimension] : index[dimension] % extent) * rows.strides[dimension];
    }
    return row;
}

void compute_row(const InstructionSet& set, const RowOperation& operation, const Index& index) {
    Index right = index;
    if (operation.ids.data != nullptr) {
        std::uint32_t id = 0;
        std::memcpy(&id, row_at(operation.ids, index), sizeof id);
        right = {id, 0, 0};
    }
    set.compute_row(operation.function, reinterpret_cast<const float*>(row_at(operation.left, index)),
                    reinterpret_cast<const float*>(row_at(operation.right, right)),
                    operation.output.bytes / sizeof(float), reinterpret_cast<float*>(row_at(operation.output, index)));
}

// The memory that an operand's slices cover: slice i lies within `bytes` of first + i * stride.
struct Reach {
    std::uintptr_t first;
    std::size_t bytes;
    std::size_t stride = 0;

    // `own_slices` says that each slice of the operation has its own slice of these rows.
    Reach(const Rows& rows, std::size_t dimension, bool own_slices)
        : first(reinterpret_cast<std::uintptr_t>(rows.data)), bytes(rows.bytes) {
        for (std::size_t inner = 0; inner < rows.extents.size(); ++inner) {
            if (inner == dimension && own_slices) {
                stride = rows.strides[inner];
            } else {
                bytes += (rows.extents[inner] - 1) * rows.strides[inner];
            }
        }
    }
};

// Whether a slice of one can share a byte with another slice of the other.
bool cross(const Reach& a, const Reach& b, std::size_t slices) {
    const auto end = [slices](const Reach& reach) { return reach.first + (slices - 1) * reach.stride + reach.bytes; };
    if (end(a) <= b.first || end(b) <= a.first) return false;
    return a.stride != b.stride ||
           std::max(a.first + a.bytes, b.first + b.bytes) - std::min(a.first, b.first) > a.stride;
}

}  // namespace

// ggml gives a node the memory of one that it needs no more, on the premise that one node ends before the next begins.
bool RowChain::can_follow_at_once(const Link& link) const {
    const auto overwrites = [](const Link& writer, const Link& other) {
        const Reach written(writer.operation.output, writer.dimension, true);
        const RowOperation& operation = other.operation;
        return std::ranges::any_of(std::array{&operation.output, &operation.left, &operation.right, &operation.ids},
                                   [&](const Rows* rows) {
                                       const bool named = rows == &operation.right && operation.ids.data != nullptr;
                                       const bool own_slices = rows->extents[other.dimension] == other.slices && !named;
                                       return cross(written, Reach(*rows, other.dimension, own_slices), other.slices);
                                   });
    };
    for (auto earlier = links_.rbegin(); earlier != links_.rend(); ++earlier) {
        if (earlier->slices != link.slices) return false;
        if (link.slices > 1 && (overwrites(link, *earlier) || overwrites(*earlier, link))) return false;
        if (earlier->waits) break;
    }
    return true;
}

void RowChain::append(const RowOperation& operation) {
    std::size_t dimension = 2;
    while (dimension > 0 && operation.output.extents[dimension] == 1) --dimension;
    Link link{operation, dimension, operation.output.extents[dimension], false};
    link.waits = !can_follow_at_once(link);
    links_.push_back(link);
}

void RowChain::run(const InstructionSet& set, const Team& team) const {
    for (auto first = links_.begin(); first != links_.end();) {
        const auto last = std::find_if(first + 1, links_.end(), [](const Link& link) { return link.waits; });
        if (first->waits) team.barrier();
        const std::size_t share = divide_up(first->slices, team.size);
        for (std::size_t slice = team.index * share; slice < std::min(first->slices, (team.index + 1) * share);
             ++slice) {
            for (auto link = first; link != last; ++link) {
                Index from{};
                Index to = link->operation.output.extents;
                from[link->dimension] = slice;
                to[link->dimension] = slice + 1;
                for (std::size_t middle = from[1]; middle < to[1]; ++middle) {
                    for (std::size_t inner = from[0]; inner < to[0]; ++inner) {
                        compute_row(set, link->operation, {inner, middle, from[2]});
                    }
                }
            }
        }
        first = last;
    }
}

}  // namespace surefoot::kernels
