#pragma once

#include <sched.h>
#include <sys/mount.h>

#include "system/system_test.h"

#define REQUIRE_MOUNTED(disk) \
  if (!(disk).is_mounted()) GTEST_SKIP() << "this test needs to mount a small file system"

namespace heddle::testing {

// A file system in a mount namespace of this process's own.
class SmallDisk {
 public:
  explicit SmallDisk(const std::string& size)
      : is_mounted_(::unshare(CLONE_NEWNS) == 0 &&
                    ::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0 &&
                    ::mount("small", folder_.path().c_str(), "tmpfs", 0,
                            ("mode=755,size=" + size).c_str()) == 0) {}
  SmallDisk(const SmallDisk&) = delete;
  ~SmallDisk() {
    if (is_mounted_) ::umount2(folder_.path().c_str(), MNT_DETACH);
  }

  [[nodiscard]] bool is_mounted() const { return is_mounted_; }
  std::string operator/(const std::string& name) const { return folder_ / name; }

  void fill() const { run({"dd", "if=/dev/zero", "of=" + folder_ / "filler"}); }
  void free() const { ::unlink((folder_ / "filler").c_str()); }

 private:
  Scratch folder_;
  bool is_mounted_;
};

}  // namespace heddle::testing
