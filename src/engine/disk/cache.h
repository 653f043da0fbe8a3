// The prefix cache on disk, for one context: what its requests' Restore and Store have in common. Only the engine's
// thread uses it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <unordered_map>

#include "engine/disk/options.h"
#include "engine/disk/writer.h"
#include "model/context.h"

namespace surefoot::disk {

// The most that one request copies to or from the context between two steps of others, unless one segment is larger.
inline constexpr std::size_t bytes_between_steps = std::size_t{32} << 20;

class Cache {
public:
    static constexpr std::size_t most_branches = 16;

    // The context was made with `copies_ranges`, and outlives it. `weights` is the model's weights_identity(). Throws
    // what Folder and build_identity() throw.
    Cache(Context& context, const Options& options, std::string_view weights);

    Context& context() const { return context_; }
    bool in_blocks() const { return !context_.shape().needs_checkpoints; }
    const std::filesystem::path& folder() const { return folder_; }
    std::string root(AdapterId adapter) const;
    Writer& writer() { return writer_; }

    // Counts a prompt that goes on from `shared` with tokens that were never seen before. False from the point at which
    // so many have done so that they are most likely documents, each of which is read once.
    bool admit_branch(TokenSpan shared);

private:
    Context& context_;
    std::filesystem::path folder_;
    std::string root_;
    std::unordered_map<std::uint64_t, std::size_t> branches_;  // by a hash of the shared blocks
    Writer writer_;
};

}  // namespace surefoot::disk
