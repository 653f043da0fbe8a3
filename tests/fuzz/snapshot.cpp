// {"architecture", "header"?, "words"?, "cut"?}: a tiny model's snapshot with a JSON merge patch on its header, pairs
// of an offset and 32 bits to write into its cache, and bytes to cut off. Any other input follows a snapshot's first
// line. The checksum is made right, and then the snapshot is refused, or goes on.
#include <cstring>
#include <fstream>
#include <iterator>
#include <map>

#include "base/fields.h"
#include "base/json.h"
#include "fuzz/targets.h"
#include "hub/checksum.h"
#include "support/scratch_folder.h"
#include "support/tiny_model.h"
#include "surefoot/surefoot.h"

namespace surefoot::fuzz {
namespace {

template <class Handle>
using Owned = std::unique_ptr<Handle, void (*)(Handle*)>;

bool succeeded(surefoot_status status) {
    require(status != SUREFOOT_INTERNAL, "no snapshot is an internal error", surefoot_last_error());
    return status == SUREFOOT_OK;
}

// An engine, and the parts of a snapshot that it wrote.
struct Original {
    explicit Original(testing::TinyArchitecture architecture) {
        const std::string model =
            testing::write_tiny_model(folder.path() / "tiny.gguf", {.architecture = architecture});
        const surefoot_engine_options options{.size = sizeof options, .threads = 1, .context = 64};
        surefoot_engine* loaded = nullptr;
        surefoot_sequence* sequence = nullptr;
        surefoot_snapshot* frozen = nullptr;
        const bool saved = succeeded(surefoot_engine_load(model.c_str(), &options, &loaded)) &&
                           succeeded(surefoot_sequence_new(loaded, R"({"seed": 1})", &sequence)) &&
                           succeeded(surefoot_sequence_append_text(sequence, "0a1b2c3d4e5f")) &&
                           succeeded(surefoot_sequence_freeze(sequence, &frozen)) &&
                           succeeded(surefoot_snapshot_save(frozen, path.c_str()));
        require(saved, "a snapshot can be made", surefoot_last_error());
        engine.reset(loaded);
        surefoot_snapshot_free(frozen);
        surefoot_sequence_free(sequence);

        std::ifstream file(path, std::ios::binary);
        std::getline(std::getline(file, first_line), header);
        cache.assign(std::istreambuf_iterator<char>(file), {});
        cache.resize(cache.size() - hub::Checksum::sha256().finish().size());
    }

    testing::ScratchFolder folder;
    std::string path = folder.path() / "saved";
    Owned<surefoot_engine> engine{nullptr, surefoot_engine_free};
    std::string first_line;
    std::string header;
    std::string cache;
};

const Original& original_of(std::int64_t architecture) {
    static std::map<std::int64_t, Original> originals;
    return originals.try_emplace(architecture, static_cast<testing::TinyArchitecture>(architecture)).first->second;
}

void resume_from(const Original& original, std::string_view rest) {
    const std::string body = original.first_line + "\n" + std::string(rest);
    hub::Checksum checksum = hub::Checksum::sha256();
    checksum.add(body);
    original.folder.write("saved", body + checksum.finish());
    surefoot_snapshot* frozen = nullptr;
    if (!succeeded(surefoot_snapshot_load(original.path.c_str(), &frozen))) return;
    const Owned<surefoot_snapshot> frozen_owner(frozen, surefoot_snapshot_free);
    surefoot_sequence* sequence = nullptr;
    if (!succeeded(surefoot_sequence_resume(original.engine.get(), frozen, &sequence))) return;
    const Owned<surefoot_sequence> sequence_owner(sequence, surefoot_sequence_free);
    succeeded(surefoot_sequence_generate_next_token(sequence, nullptr));
    succeeded(surefoot_sequence_truncate(sequence, 3));
    succeeded(surefoot_sequence_generate_next_token(sequence, nullptr));
}

}  // namespace

void snapshot(std::string_view input) {
    if (!Json::accept(input)) return resume_from(original_of(0), input);
    const Json given = parse_json(input, "the input");
    Fields fields(given, "");
    const Original& original = original_of(fields.integer("architecture", 0, 3).value_or(0));
    Json header = Json::parse(original.header);
    header.merge_patch(given.value("header", Json::object()));

    std::string cache = original.cache;
    for (const Json& pair : given.value("words", Json())) {
        if (!pair.is_array() || pair.size() != 2 || !pair[0].is_number_integer() || !pair[1].is_number_integer())
            continue;
        const auto word = pair[1].get<std::uint32_t>();
        std::memcpy(&cache[pair[0].get<std::size_t>() % (cache.size() - sizeof word)], &word, sizeof word);
    }
    const auto cut = fields.integer("cut", 0, std::ssize(cache)).value_or(0);
    cache.resize(cache.size() - static_cast<std::size_t>(cut));
    resume_from(original, dump_compact(header) + "\n" + cache);
}

}  // namespace surefoot::fuzz
