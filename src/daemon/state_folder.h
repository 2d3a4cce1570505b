#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "client/folders.h"
#include "os/fd.h"

namespace heddle {

// A state folder that this process alone serves, for as long as the object lives.
class StateFolder {
 public:
  // Makes what is missing. The socket goes with the claim.
  static Result<StateFolder> claim(const std::string& path);

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::string socket() const;
  [[nodiscard]] std::string store() const { return store_in(path_); }
  static std::string store_in(const std::string& folder) { return folder + "/state.db"; }
  // Makes the file, private, if it is missing. Returns its path.
  [[nodiscard]] Result<std::string> make_store() const;
  [[nodiscard]] std::string agent() const { return path_ + "/agent"; }
  [[nodiscard]] std::string logs() const { return path_ + "/logs"; }

  [[nodiscard]] std::string containers() const { return path_ + "/containers"; }
  [[nodiscard]] std::string sidecar() const { return path_ + "/sidecar"; }
  [[nodiscard]] std::string renewer() const { return path_ + "/renewer"; }

  // A random secret kept in the file "token" or "yarn.key", made at the first call.
  [[nodiscard]] Result<std::string> secret(std::string_view name) const;
  // Listens on the port that `name` had last time if that is free, and otherwise on any.
  [[nodiscard]] Result<Fd> listen_on_kept_port(std::string_view name,
                                               const std::string& host) const;

 private:
  [[nodiscard]] std::vector<std::string> private_parts() const;

  std::string path_;
  Fd lock_;
  std::shared_ptr<void> socket_remover_;
};

}  // namespace heddle
