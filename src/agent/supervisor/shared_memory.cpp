// A supervisor that is inside a job's namespaces says so with a read lock on one byte for each of
// them. The byte's offset is made of the job's id and the namespace's inode number. A newcomer asks
// the kernel who holds a lock in the job's range, and opens that process's namespaces. Locks end
// with their process, so nothing needs the daemon, and a crash leaves nothing to clean up.

#include "agent/supervisor/shared_memory.h"

#include <sched.h>
#include <sys/file.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#include <algorithm>
#include <array>
#include <optional>
#include <thread>

#include "base/text.h"
#include "os/files.h"
#include "os/process.h"

namespace heddle {
namespace {

using Namespaces = std::array<Fd, 2>;

constexpr const char* kSharedMemoryFolder = "/dev/shm";
constexpr off_t kBytesPerJob = off_t{1} << 32;  // A namespace's inode number has 32 bits.
constexpr std::uint64_t kJobRanges = 1U << 30;

Result<Namespaces> open_namespaces_of(std::string_view process) {
  Fd mounts = TRY(open_file(compose("/proc/{}/ns/mnt", process), O_RDONLY));
  Fd ipc = TRY(open_file(compose("/proc/{}/ns/ipc", process), O_RDONLY));
  return Namespaces{std::move(mounts), std::move(ipc)};
}

Result<> switch_to(const Namespaces& namespaces) {
  for (const Fd& each : namespaces) {
    if (::setns(each.get(), 0) != 0) return fail(system_error("", "enter a namespace"));
  }
  return {};
}

// Those in which the supervisor started. The first call must come before it has left them.
const Result<Namespaces>& home_namespaces() {
  static const Result<Namespaces> kHome = open_namespaces_of("self");
  return kHome;
}

// Only /dev/shm stops passing its mounts on to the machine. Others come and go as before.
Result<> switch_to_new_namespaces() {
  if (::unshare(CLONE_NEWNS | CLONE_NEWIPC) != 0 ||
      ::mount(nullptr, kSharedMemoryFolder, nullptr, MS_SLAVE, nullptr) != 0 ||
      ::mount("shm", kSharedMemoryFolder, "tmpfs", MS_NOSUID | MS_NODEV, "mode=1777") != 0) {
    return fail(system_error(kSharedMemoryFolder, "make one for the job"));
  }
  return {};
}

struct flock job_range(JobId job) {
  return {.l_whence = SEEK_SET,
          .l_start = static_cast<off_t>(raw(job) % kJobRanges) * kBytesPerJob,
          .l_len = kBytesPerJob};
}

struct flock byte_for(JobId job, const Fd& name_space) {
  struct stat facts{};
  ::fstat(name_space.get(), &facts);
  struct flock byte = job_range(job);
  byte.l_start += static_cast<off_t>(facts.st_ino) % kBytesPerJob;
  byte.l_len = 1;
  return byte;
}

std::optional<pid_t> holder_of(const Fd& locks, struct flock range) {
  range.l_type = F_WRLCK;
  if (::fcntl(locks.get(), F_GETLK, &range) != 0 || range.l_type == F_UNLCK) return std::nullopt;
  return range.l_pid;
}

// Nothing if no supervisor is inside the job's namespaces.
Result<std::optional<Namespaces>> find_namespaces(const Fd& locks, JobId job) {
  while (const std::optional<pid_t> holder = holder_of(locks, job_range(job))) {
    Result<Namespaces> found = open_namespaces_of(std::to_string(*holder));
    if (!found && holder_of(locks, job_range(job)) == holder) return fail(found.error());
    // The holder may have gone on to another job meanwhile.
    const auto is_jobs = [&](const Fd& each) {
      return holder_of(locks, byte_for(job, each)).has_value();
    };
    if (found && std::ranges::all_of(*found, is_jobs)) return *std::move(found);
    std::this_thread::yield();
  }
  return std::nullopt;
}

Result<> announce(const Fd& locks, JobId job, const Namespaces& namespaces) {
  for (const Fd& each : namespaces) {
    struct flock byte = byte_for(job, each);
    byte.l_type = F_RDLCK;
    if (::fcntl(locks.get(), F_SETLK, &byte) != 0) {
      return fail(system_error("", "offer the job's shared memory to its other tasks"));
    }
  }
  return {};
}

Result<> join_or_make(const Fd& locks, JobId job) {
  std::optional<Namespaces> found = TRY(find_namespaces(locks, job));
  if (!found) {
    // Of tasks that start together, only one may make them.
    if (::flock(locks.get(), LOCK_EX) != 0) {
      return fail(system_error("", "lock the agent's folder"));
    }
    found = TRY(find_namespaces(locks, job));
  }
  if (found) {
    TRY(switch_to(*found));
  } else {
    TRY(switch_to_new_namespaces());
    found = TRY(open_namespaces_of("self"));
  }
  TRY(announce(locks, job, *found));
  ::flock(locks.get(), LOCK_UN);
  return {};
}

// Entering a mount namespace leads to its root, and so out of a chroot.
bool keeps_its_root() {
  const Result<Namespaces> own = open_namespaces_of("thread-self");
  struct stat before{};
  struct stat after{};
  return own && ::stat("/", &before) == 0 && switch_to(*own) && ::stat("/", &after) == 0 &&
         before.st_dev == after.st_dev && before.st_ino == after.st_ino;
}

}  // namespace

bool is_in_shared_memory(std::string_view path) {
  const std::string_view folder = kSharedMemoryFolder;
  return path.starts_with(folder) && (path == folder || path[folder.size()] == '/');
}

// Namespaces belong to a thread, so one is made to try them.
bool can_make_shared_memory() {
  bool works = false;
  const SignalBlock block;
  std::thread([&] { works = switch_to_new_namespaces() && keeps_its_root(); }).join();
  return works;
}

void report_shared_memory(bool is_private, Enforcement& enforcement) {
  enforcement.capabilities.push_back(
      {.name = "private shared memory",
       .enforced = is_private,
       .detail = is_private ? "each job has its own /dev/shm and IPC objects"
                            : "jobs use the machine's /dev/shm, where their files stay"});
  if (is_private || !enforcement.remedy.empty()) return;
  enforcement.remedy = "mount /dev/shm, and run heddle with CAP_SYS_ADMIN and outside a chroot";
}

Result<SharedMemory> SharedMemory::enter(const std::string& meeting_folder, JobId job) {
  if (!home_namespaces()) return fail(home_namespaces().error());
  SharedMemory memory(TRY(open_file(meeting_folder, O_RDONLY | O_DIRECTORY)));
  TRY(join_or_make(memory.locks_, job));
  return memory;
}

bool SharedMemory::holds_files() {
  struct statfs room{};
  return ::statfs(kSharedMemoryFolder, &room) != 0 || room.f_files - room.f_ffree > 1;
}

SharedMemory::~SharedMemory() {
  if (!locks_) return;
  locks_.close();
  ensure(switch_to(*home_namespaces()).has_value(), "a supervisor can leave a job's namespaces");
}

}  // namespace heddle
