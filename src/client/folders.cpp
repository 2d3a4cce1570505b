#include "client/folders.h"

#include <unistd.h>

#include "base/text.h"
#include "os/files.h"
#include "os/process.h"

namespace heddle {
namespace {

constexpr const char* kMachineFolder = "/var/lib/heddle";

}  // namespace

Result<std::string> daemon_folder(const std::optional<std::string>& dir) {
  if (dir && dir->empty()) return invalid("--dir is empty", "name a folder");
  if (const auto given = dir ? dir : environment_value("HEDDLE_DIR")) return *given;
  if (::geteuid() == 0) return kMachineFolder;
  if (const auto state = environment_value("XDG_STATE_HOME")) return *state + "/heddle";
  if (const auto home = environment_value("HOME")) return *home + "/.local/state/heddle";
  return invalid("HOME is not set, so there is no default state folder", "name one with --dir");
}

Result<std::string> client_folder(const std::optional<std::string>& dir) {
  Result<std::string> own = daemon_folder(dir);
  if (dir || environment_value("HEDDLE_DIR")) return own;
  const auto has_socket = [](const std::string& folder) {
    return exists(compose("{}/{}", folder, kSocketName));
  };
  return (!own || !has_socket(*own)) && has_socket(kMachineFolder) ? kMachineFolder : own;
}

}  // namespace heddle
