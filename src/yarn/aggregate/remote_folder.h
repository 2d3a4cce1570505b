#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/user.h"
#include "os/fd.h"
#include "yarn/aggregate/upload_order.h"

namespace heddle::yarn {

// The folder that logs are aggregated into, as one user sees it. Paths are relative to it.
class RemoteFolder {
 public:
  virtual ~RemoteFolder() = default;

  // Nothing if it is not there.
  virtual Result<std::optional<std::string>> owner_of(const std::string& path) = 0;
  // Makes the folder itself, for all to write in.
  virtual Result<> make_top() = 0;
  // What these two make is for the user, and for the group that the top folder hands down.
  virtual Result<> make_folders(const std::vector<std::string>& paths) = 0;
  virtual Result<> write(const std::string& path, const Fd& content) = 0;
  // Fails if `to` is there.
  virtual Result<> rename(const std::string& from, const std::string& to) = 0;
};

// Chooses the way there: this machine's files, WebHDFS or `hadoop fs`. The process must be `user`.
// `credentials` are a token file's content, or empty.
Result<std::unique_ptr<RemoteFolder>> open_remote_folder(const UploadOrder& order, const User& user,
                                                         std::string_view credentials);

}  // namespace heddle::yarn
