#include "os/folder_tree.h"

#include <sys/stat.h>

#include "os/files.h"

namespace heddle {
namespace {

// It keeps the walk within the limits on descriptors and on the stack.
constexpr int kDeepestRemoval = 512;

Fd open_owned_folder(int parent, const std::string& name, uid_t owner) {
  // Root needs no permission, and must not follow a name that the owner can change.
  if (::geteuid() != 0 && ::fchmodat(parent, name.c_str(), S_IRWXU, 0) != 0) return {};
  Fd folder(::openat(parent, name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  struct stat facts{};
  if (!folder || ::fstat(folder.get(), &facts) != 0 || facts.st_uid != owner) return {};
  return folder;
}

bool remove_entry(int parent, const std::string& name, uid_t owner, int depth) {
  if (::unlinkat(parent, name.c_str(), AT_REMOVEDIR) == 0 || errno == ENOENT) return true;
  if (errno == ENOTDIR) return ::unlinkat(parent, name.c_str(), 0) == 0;
  // A mount point gives EBUSY.
  if ((errno != ENOTEMPTY && errno != EEXIST) || depth == kDeepestRemoval) return false;
  const Fd folder = open_owned_folder(parent, name, owner);
  if (!folder) return false;
  for (const std::string& inner : list_folder(path_through(folder, ""))) {
    remove_entry(folder.get(), inner, owner, depth + 1);
  }
  return ::unlinkat(parent, name.c_str(), AT_REMOVEDIR) == 0;
}

}  // namespace

bool remove_owned_tree(const std::string& path, uid_t owner) {
  return remove_entry(AT_FDCWD, path, owner, 0);
}

}  // namespace heddle
