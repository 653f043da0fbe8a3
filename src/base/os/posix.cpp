// The branches for macOS are the only ones that no test on Linux runs.
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/utsname.h>
#include <unistd.h>
#ifdef __APPLE__
#include <crt_externs.h>
#include <pthread/qos.h>
#include <sys/sysctl.h>
#endif

#include <cerrno>
#include <map>
#include <mutex>
#include <set>
#include <system_error>
#include <utility>

#include "base/descriptor.h"
#include "base/os/os.h"

namespace surefoot::os {
namespace {

#ifdef __APPLE__
int system_number(const char* name) {
    int value = 0;
    std::size_t size = sizeof value;
    return sysctlbyname(name, &value, &size, nullptr, 0) == 0 ? value : 0;
}
#endif

// POSIX gives a lock to a whole process, and takes all its locks on a file away when it closes any descriptor of that
// file. So a file is open only once, and the process keeps its own list of the bytes that it holds.
class ByteLocks {
public:
    // Never destroyed, since another thread may hold a lock as the process ends.
    static ByteLocks& all() {
        static ByteLocks& locks = *new ByteLocks;
        return locks;
    }

    std::shared_ptr<void> take(const std::string& path, std::int64_t offset) {
        const std::scoped_lock lock(mutex_);
        auto file = find(path);
        if (file == files_.end()) {
            Descriptor opened(open(path.c_str(), O_CREAT | O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR));
            struct stat found{};
            if (!opened.is_open() || fstat(opened.get(), &found) != 0)
                throw std::system_error(errno, std::generic_category());
            file = files_.try_emplace({found.st_dev, found.st_ino}, File{std::move(opened)}).first;
        }
        if (file->second.held.contains(offset)) return nullptr;
        if (struct flock byte = byte_at(offset, F_WRLCK); fcntl(file->second.descriptor.get(), F_SETLK, &byte) != 0) {
            const int cause = errno;
            if (file->second.held.empty()) files_.erase(file);
            if (cause == EAGAIN || cause == EACCES) return nullptr;
            throw std::system_error(cause, std::generic_category());
        }
        file->second.held.insert(offset);
        return {this, [file, offset](ByteLocks* locks) { locks->drop(file, offset); }};
    }

    bool is_taken(const std::string& path, std::int64_t offset) {
        const std::scoped_lock lock(mutex_);
        const auto file = find(path);
        const bool ours = file != files_.end();
        if (ours && file->second.held.contains(offset)) return true;
        const Descriptor opened(ours ? -1 : open(path.c_str(), O_RDONLY | O_CLOEXEC));
        struct flock byte = byte_at(offset, F_WRLCK);
        return fcntl((ours ? file->second.descriptor : opened).get(), F_GETLK, &byte) == 0 && byte.l_type != F_UNLCK;
    }

private:
    struct File {
        Descriptor descriptor;
        std::set<std::int64_t> held;
    };
    using Files = std::map<std::pair<dev_t, ino_t>, File>;

    static struct flock byte_at(std::int64_t offset, short type) {
        struct flock byte{};
        byte.l_type = type;
        byte.l_start = offset;
        byte.l_len = 1;
        return byte;
    }

    Files::iterator find(const std::string& path) {
        struct stat found{};
        return stat(path.c_str(), &found) == 0 ? files_.find({found.st_dev, found.st_ino}) : files_.end();
    }

    void drop(Files::iterator file, std::int64_t offset) {
        const std::scoped_lock lock(mutex_);
        struct flock byte = byte_at(offset, F_UNLCK);
        fcntl(file->second.descriptor.get(), F_SETLK, &byte);
        file->second.held.erase(offset);
        if (file->second.held.empty()) files_.erase(file);
    }

    std::mutex mutex_;
    Files files_;
};

}  // namespace

double cores() {
#ifdef __APPLE__
    // A thread on an efficiency core would hold up the others.
    for (const char* name : {"hw.perflevel0.physicalcpu", "hw.physicalcpu"}) {
        if (const int count = system_number(name); count > 0) return count;
    }
#endif
    return static_cast<double>(sysconf(_SC_NPROCESSORS_ONLN));
}

ArmFeatures arm_features() {
#if defined(__APPLE__) && defined(__aarch64__)
    // Every Mac with an Arm CPU has the first.
    return {true, system_number("hw.optional.arm.FEAT_I8MM") != 0};
#else
    return {};
#endif
}

// nice() would hold for the whole process.
void lower_thread_priority(int /*steps*/) {
#ifdef __APPLE__
    pthread_set_qos_class_self_np(QOS_CLASS_UTILITY, 0);
#endif
}

std::uint64_t thread_run_delay() { return 0; }

// On macOS, a thread other than the first has 512 KiB.
std::size_t spare_stack_bytes() { return std::size_t{256} << 10; }

std::optional<std::uint64_t> memory_limit() { return std::nullopt; }

std::optional<std::uint64_t> reclaimable_memory() { return std::nullopt; }

void prefer_huge_pages(const void* /*pages*/, std::size_t /*bytes*/) {}

void release_pages(const void* pages, std::size_t bytes) {
    posix_madvise(const_cast<void*>(pages), bytes, POSIX_MADV_DONTNEED);
}

void return_free_memory() {}

void keep_heaps_short() {}

#ifdef __APPLE__
const timespec& modified_at(const struct stat& file) { return file.st_mtimespec; }

const timespec& status_changed_at(const struct stat& file) { return file.st_ctimespec; }

char** environment() { return *_NSGetEnviron(); }
#else
const timespec& modified_at(const struct stat& file) { return file.st_mtim; }

const timespec& status_changed_at(const struct stat& file) { return file.st_ctim; }

extern "C" char** environ;

char** environment() { return environ; }
#endif

std::shared_ptr<void> lock_byte(const std::string& path, std::int64_t offset) {
    return ByteLocks::all().take(path, offset);
}

bool is_byte_locked(const std::string& path, std::int64_t offset) { return ByteLocks::all().is_taken(path, offset); }

std::optional<std::filesystem::path> own_program() { return std::nullopt; }

// The file that holds this code, and the release of the system, whose library has the mathematics.
std::string build_identity() {
    Dl_info code{};
    struct stat file{};
    utsname system{};
    if (dladdr(reinterpret_cast<void*>(&build_identity), &code) == 0 || stat(code.dli_fname, &file) != 0 ||
        uname(&system) < 0)
        return {};
    const timespec& changed = status_changed_at(file);
    return std::to_string(file.st_ino) + " " + std::to_string(file.st_size) + " " + std::to_string(changed.tv_sec) +
           "." + std::to_string(changed.tv_nsec) + " " + system.release;
}

// POSIX leaves the time to the system.
void limit_silence(int socket, int /*seconds*/) {
    const int on = 1;
    setsockopt(socket, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
}

bool open_pipe(std::array<int, 2>& ends) { return pipe(ends.data()) == 0; }

void prepare_child(std::uint64_t /*mark*/) {
    // The limit may be in the millions, and only low numbers are ever in use.
    const long limit = sysconf(_SC_OPEN_MAX);
    for (int number = 3; number < limit && number < 65536; ++number) close(number);
}

// With these options, the ps of macOS, of the BSDs and of Linux shows each process's environment. The pattern must not
// find itself.
const char* marked_processes_script() {
    return R"(
marked() {
    ps axeww -o pid= -o stat= -o command= |
        awk -v mark="$1" '$2 !~ /^Z/ && index($0, "SUREFOOT_CHILD_" mark "=") { print $1 }'
})";
}

}  // namespace surefoot::os
