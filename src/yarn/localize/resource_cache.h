#pragma once

#include <cstdint>
#include <string>
#include <system_error>
#include <vector>

#include "base/error.h"
#include "os/fd.h"
#include "yarn/proto/records.pb.h"

namespace heddle::yarn {

class Sources;

// Also of folders that an archive or a container has left read-only.
std::error_code remove_tree(const std::string& path);

struct CachedResource {
  std::string path;
  Fd lease;  // The resource stays for as long as any copy of this is open.
};

// One user's copies of resources, shared by all their containers. Processes agree through file
// locks alone. The functions may throw std::filesystem::filesystem_error.
class ResourceCache {
 public:
  explicit ResourceCache(std::string folder);

  // Copies or unpacks each, unless that was done for the same URL and timestamp. A remote one with
  // no timestamp may change unnoticed, so it serves only the application with that folder.
  [[nodiscard]] Result<std::vector<CachedResource>> fetch(
      const std::vector<pb::LocalResource>& resources, Sources& sources,
      const std::string& application_folder) const;
  // Of what is not in use, removes all whose local source or sole application is gone, then the
  // least recently used until the cache is within `most_bytes`.
  void trim(std::int64_t most_bytes) const;

 private:
  std::string folder_;
};

}  // namespace heddle::yarn
