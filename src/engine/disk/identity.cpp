#include "engine/disk/identity.h"

#include <fcntl.h>
#include <sys/stat.h>
#ifdef __ELF__
#include <link.h>
#endif

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <span>
#include <string_view>

#include <fmt/core.h>

#include "base/descriptor.h"
#include "base/error.h"
#include "base/text.h"
#include "model/split.h"

namespace surefoot::disk {
namespace {

// Samples of the content, for file systems whose times are coarse or made up.
constexpr off_t sample_count = 32;
constexpr std::size_t sample_bytes = 4096;

std::string file_identity(const std::string& path) {
    const Descriptor file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    struct stat found{};
    if (!file.is_open() || fstat(file.get(), &found) != 0 || !S_ISREG(found.st_mode)) return {};
#ifdef __APPLE__
    const timespec& changed = found.st_ctimespec;
#else
    const timespec& changed = found.st_ctim;
#endif
    // The device is left out, since its number may change with each mount.
    std::string identity =
        fmt::format("{} {} {} {}.{}\n", found.st_ino, found.st_size, found.st_mtime, changed.tv_sec, changed.tv_nsec);
    for (off_t sample = 0; sample < sample_count; ++sample) {
        std::string bytes(sample_bytes, '\0');
        if (pread(file.get(), bytes.data(), bytes.size(), found.st_size / sample_count * sample) > 0) identity += bytes;
    }
    return identity;
}

struct BuildIds {
    std::string own;
    std::string mathematics;
};

#ifdef __ELF__
std::string_view build_id_in(std::string_view notes, std::size_t alignment) {
    const auto aligned = [&](std::size_t size) { return (size + alignment - 1) / alignment * alignment; };
    for (ElfW(Nhdr) note{}; notes.size() >= sizeof note;) {
        std::memcpy(&note, notes.data(), sizeof note);
        const std::size_t content = aligned(sizeof note + note.n_namesz);
        if (content + note.n_descsz > notes.size()) break;
        if (note.n_type == NT_GNU_BUILD_ID && notes.substr(sizeof note).starts_with("GNU"))
            return notes.substr(content, note.n_descsz);
        notes.remove_prefix(std::min(notes.size(), aligned(content + note.n_descsz)));
    }
    return {};
}

int note_build_id(dl_phdr_info* object, std::size_t /*size*/, void* result) {
    const auto here = reinterpret_cast<std::uintptr_t>(&note_build_id);
    bool is_own = false;
    std::string id;
    for (const auto& header : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
        const std::uintptr_t start = object->dlpi_addr + header.p_vaddr;
        is_own |= header.p_type == PT_LOAD && here >= start && here < start + header.p_memsz;
        if (header.p_type != PT_NOTE) continue;
        // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers
        id += build_id_in({reinterpret_cast<const char*>(start), header.p_memsz}, header.p_align == 8 ? 8 : 4);
    }
    BuildIds& ids = *static_cast<BuildIds*>(result);
    if (is_own) ids.own = id;
    if (contains(object->dlpi_name, "/libm.so")) ids.mathematics = id;
    return 0;
}
#endif

}  // namespace

std::string weights_identity(const std::filesystem::path& file) {
    std::string identity;
    for (const std::filesystem::path& part : parts_of(file)) identity += file_identity(part.string());
    return identity;
}

std::string build_identity() {
    BuildIds ids;
#ifdef __ELF__
    dl_iterate_phdr(note_build_id, &ids);
#endif
    if (ids.own.empty())
        throw Error(ErrorCode::Unsupported,
                    mention("cache_dir") + " needs an ELF program that was linked with --build-id");
    return ids.own + ids.mathematics;
}

}  // namespace surefoot::disk
