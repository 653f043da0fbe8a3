#include <fcntl.h>
#include <link.h>
#include <malloc.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <set>
#include <span>
#include <string_view>
#include <system_error>
#include <thread>

#include "base/descriptor.h"
#include "base/os/cgroup.h"
#include "base/os/os.h"

namespace surefoot::os {
namespace {

std::size_t physical_cores() {
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return std::thread::hardware_concurrency();
    std::set<std::string> cores;
    for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
        if (!CPU_ISSET(cpu, &allowed)) continue;
        std::string siblings = std::to_string(cpu);
        std::ifstream("/sys/devices/system/cpu/cpu" + siblings + "/topology/thread_siblings_list") >> siblings;
        cores.insert(siblings);
    }
    return cores.size();
}

struct flock byte_at(std::int64_t offset) {
    return {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = offset, .l_len = 1};
}

struct BuildIds {
    std::string own;
    std::string mathematics;
};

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
    if (std::strstr(object->dlpi_name, "/libm.so") != nullptr) ids.mathematics = id;
    return 0;
}

}  // namespace

double cores() {
    const auto physical = static_cast<double>(physical_cores());
    return std::min(physical, cgroup_cpu_quota("/").value_or(physical));
}

ArmFeatures arm_features() {
#ifdef __aarch64__
    constexpr unsigned long dot_product = HWCAP_ASIMDDP | HWCAP_ASIMDHP;
    return {(getauxval(AT_HWCAP) & dot_product) == dot_product, (getauxval(AT_HWCAP2) & HWCAP2_I8MM) != 0};
#else
    return {};
#endif
}

void lower_thread_priority(int steps) { [[maybe_unused]] const int level = nice(steps); }

std::uint64_t thread_run_delay() {
    std::uint64_t ran = 0;
    std::uint64_t waited = 0;
    std::ifstream("/proc/thread-self/schedstat") >> ran >> waited;
    return waited;
}

std::size_t spare_stack_bytes() { return std::size_t{1280} << 10; }

std::optional<std::uint64_t> memory_limit() { return cgroup_memory_limit("/"); }

std::optional<std::uint64_t> reclaimable_memory() {
    std::ifstream figures("/proc/meminfo");
    for (std::string word; figures >> word;) {
        if (std::uint64_t kib = 0; word == "MemAvailable:" && figures >> kib) return kib << 10;
    }
    return std::nullopt;
}

void prefer_huge_pages(const void* pages, std::size_t bytes) {
    madvise(const_cast<void*>(pages), bytes, MADV_HUGEPAGE);
}

void release_pages(const void* pages, std::size_t bytes) { madvise(const_cast<void*>(pages), bytes, MADV_DONTNEED); }

void return_free_memory() { malloc_trim(0); }

void keep_heaps_short() {
    mallopt(M_TRIM_THRESHOLD, 8 << 20);
    mallopt(M_MMAP_THRESHOLD, 4 << 20);  // the call above stops it from rising by itself
}

const timespec& modified_at(const struct stat& file) { return file.st_mtim; }

const timespec& status_changed_at(const struct stat& file) { return file.st_ctim; }

std::shared_ptr<void> lock_byte(const std::string& path, std::int64_t offset) {
    const auto file = std::make_shared<Descriptor>(open(path.c_str(), O_CREAT | O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR));
    struct flock byte = byte_at(offset);
    if (file->is_open() && fcntl(file->get(), F_OFD_SETLK, &byte) == 0) return file;
    if (file->is_open() && (errno == EAGAIN || errno == EACCES)) return nullptr;
    throw std::system_error(errno, std::generic_category());
}

bool is_byte_locked(const std::string& path, std::int64_t offset) {
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    struct flock byte = byte_at(offset);
    return file.is_open() && fcntl(file.get(), F_OFD_GETLK, &byte) == 0 && byte.l_type != F_UNLCK;
}

std::optional<std::filesystem::path> own_program() {
    std::error_code unknown;
    std::filesystem::path program = std::filesystem::read_symlink("/proc/self/exe", unknown);
    return unknown ? std::nullopt : std::optional(std::move(program));
}

std::string build_identity() {
    BuildIds ids;
    dl_iterate_phdr(note_build_id, &ids);
    return ids.own.empty() ? "" : ids.own + ids.mathematics;
}

void limit_silence(int socket, int seconds) {
    const auto set = [socket](int level, int name, int value) {
        setsockopt(socket, level, name, &value, sizeof value);
    };
    set(SOL_SOCKET, SO_KEEPALIVE, 1);
    set(IPPROTO_TCP, TCP_KEEPIDLE, seconds / 3);
    set(IPPROTO_TCP, TCP_KEEPINTVL, seconds / 6);
    set(IPPROTO_TCP, TCP_USER_TIMEOUT, seconds * 1000);
}

char** environment() { return environ; }

bool open_pipe(std::array<int, 2>& ends) { return pipe2(ends.data(), O_CLOEXEC) == 0; }

// The mark stands in the limit on file locks, which Linux does not enforce and which survives setsid and a new
// environment. Some sandboxes have no such limit, so the script looks at the environment too.
void prepare_child(std::uint64_t mark) {
    closefrom(3);
    rlimit locks{};
    getrlimit(RLIMIT_LOCKS, &locks);
    locks.rlim_cur = mark != 0 ? mark : locks.rlim_max;
    setrlimit(RLIMIT_LOCKS, &locks);
}

const char* marked_processes_script() {
    return R"(
marked() {
    for file in $(grep -lE "^Max file locks +$1 |SUREFOOT_CHILD_$1=" /proc/[0-9]*/limits /proc/[0-9]*/environ); do
        folder=${file%/*}
        read -r status < "$folder/stat" || continue
        case ${status##*) } in Z*) ;; *) echo "${folder#/proc/}" ;; esac
    done
})";
}

}  // namespace surefoot::os
