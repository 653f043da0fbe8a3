#include "base/diff.h"

#include "base/glue.h"

namespace surefoot {

std::string diff_hunks(std::string_view before, std::string_view after) {
    std::string hunks;
    surefoot_diff(before.data(), before.size(), after.data(), after.size(), surefoot_sink_into(hunks));
    return hunks;
}

}  // namespace surefoot
