// `heddle store move` and `heddle store backup`. Neither needs a daemon.

#include <csignal>

#include "base/text.h"
#include "config/daemon_config.h"
#include "daemon/daemon.h"
#include "daemon/state_folder.h"
#include "os/console.h"
#include "os/files.h"
#include "store/etcd/transfer.h"

namespace heddle {
namespace {

Result<std::optional<EtcdSettings>> etcd_named_by(const Options& options) {
  if (!options.config) return std::nullopt;
  return TRY(load_daemon_config(*options.config)).etcd;
}

Result<int> move_to_etcd(const Options& options) {
  if (options.backup_file) {
    return invalid(
        "unexpected argument " + quote(*options.backup_file),
        "to restore a backup, copy it to state.db in an empty folder, and name that with --dir");
  }
  const std::optional<EtcdSettings> etcd = TRY(etcd_named_by(options));
  if (!etcd) {
    return invalid("there is no etcd to move to", "pass --config with a file that has [etcd]");
  }
  const std::string path = TRY(daemon_folder(options.dir));
  TRY(open_file(StateFolder::store_in(path), O_RDONLY));  // Claiming would make a mistyped folder.
  const StateFolder folder = TRY(StateFolder::claim(path));
  TRY(move_store(folder.store(), *etcd));
  return print(
      compose("moved {} to etcd prefix {}\n", printable(folder.store()), printable(etcd->prefix)));
}

Result<int> write_backup_file(const Options& options) {
  if (!options.backup_file) return invalid("no file was named", "write `heddle store backup FILE`");
  const std::string& target = *options.backup_file;
  if (const std::optional<EtcdSettings> etcd = TRY(etcd_named_by(options))) {
    TRY(back_up_etcd(*etcd, target));
    return print(
        compose("copied etcd prefix {} to {}\n", printable(etcd->prefix), printable(target)));
  }
  const std::string source = StateFolder::store_in(TRY(daemon_folder(options.dir)));
  if (const std::optional<std::string> place = TRY(back_up_file(source, target))) {
    print_note(compose("the store has since moved to {}; pass --config to back that up",
                       printable(*place)));
  }
  return print(compose("copied {} to {}\n", printable(source), printable(target)));
}

}  // namespace

Result<int> store_command(const Options& options) {
  std::signal(SIGXFSZ, SIG_IGN);
  if (options.action == "move") return move_to_etcd(options);
  if (options.action == "backup") return write_backup_file(options);
  return invalid("unknown action " + quote(options.action), "write move or backup");
}

}  // namespace heddle
