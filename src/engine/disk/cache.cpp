#include "engine/disk/cache.h"

#include "base/error.h"
#include "base/hash.h"
#include "engine/disk/identity.h"

namespace surefoot::disk {
namespace {

constexpr std::size_t most_branch_points = 4096;

std::filesystem::path usable(std::filesystem::path path) {
    const Folder checked(path);
    return path;
}

}  // namespace

Cache::Cache(Context& context, const Options& options, std::string_view weights)
    : context_(context),
      folder_(usable(options.folder)),
      root_(root_id(build_identity() + context.state_key() + std::string(weights))),
      writer_(options) {
    if (weights.empty()) throw Error(ErrorCode::Internal, "the disk cache needs the identity of the model's weights");
}

std::string Cache::root(AdapterId adapter) const {
    return adapter == 0 ? root_ : root_id(root_ + context_.identity_of(adapter));
}

bool Cache::admit_branch(TokenSpan shared) {
    std::uint64_t point = 0;
    for (const Token token : shared.first(shared.size() / block_tokens * block_tokens))
        point = mix(point + static_cast<std::uint64_t>(token));
    if (branches_.size() >= most_branch_points) branches_.clear();
    return ++branches_[point] <= most_branches;
}

}  // namespace surefoot::disk
