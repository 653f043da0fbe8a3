#include "engine/disk/lookup.h"

#include <algorithm>
#include <utility>

#include "engine/disk/segment.h"

namespace surefoot::disk {
namespace {

// Adds the whole blocks, whose names follow from the tokens. Returns the id of the last.
std::string follow_blocks(const Folder& folder, std::string parent, TokenSpan tokens, StoredPrefix& found) {
    while (found.length() + block_tokens <= tokens.size()) {
        const TokenSpan block = tokens.subspan(found.length(), block_tokens);
        std::string name = segment_name(parent, block);
        if (!folder.status(name)) break;
        found.chain.push_back({std::move(name), found.length() + block_tokens});
        parent = segment_id(parent, block);
    }
    return parent;
}

void add_best_child(const Folder& folder, const std::string& parent, TokenSpan tokens, bool in_blocks,
                    StoredPrefix& found) {
    const std::size_t begin = found.length();
    found.common = begin;
    StoredPrefix::Link best{.end = begin};
    for (const std::string& name : folder.names()) {
        if (!name.starts_with(parent) || !is_segment_name(name)) continue;
        const Tokens stored = read_segment_tokens(folder, name).value_or(Tokens());
        const std::size_t common = common_prefix(stored, tokens.subspan(begin));
        found.common = std::max(found.common, begin + common);
        if (begin + common > best.end && (in_blocks || common == stored.size())) best = {name, begin + common};
    }
    if (best.end > begin) found.chain.push_back(std::move(best));
}

}  // namespace

StoredPrefix find_stored(const Folder& folder, const std::string& root, TokenSpan tokens, bool in_blocks) {
    StoredPrefix found{.used = std::chrono::system_clock::now()};
    add_best_child(folder, in_blocks ? follow_blocks(folder, root, tokens, found) : root, tokens, in_blocks, found);
    std::size_t begin = 0;
    for (const StoredPrefix::Link& link : found.chain)
        folder.set_used(link.name, used_at(found.used, std::exchange(begin, link.end)));
    return found;
}

}  // namespace surefoot::disk
