#include "support/relatives.h"

#include <stdexcept>

#include "base/text.h"
#include "os/files.h"
#include "os/process_table.h"
#include "support/child.h"
#include "support/scratch.h"

namespace heddle::testing {

pid_t child_named(pid_t parent, std::string_view name) {
  pid_t found = 0;
  eventually([&] {
    for (const pid_t pid : ProcessTable().children_of(parent)) {
      const std::string own = read_file(compose("/proc/{}/comm", pid)).value_or("");
      if (trim(own) == name && is_alive(pid)) found = pid;
    }
    return found != 0;
  });
  if (found == 0) throw std::runtime_error(compose("process {} has no child {}", parent, name));
  return found;
}

pid_t parent_pid(pid_t pid) {
  const std::string line = must(read_file(compose("/proc/{}/stat", pid)));
  const auto fields = split(std::string_view(line).substr(line.rfind(')') + 1), ' ');
  const pid_t parent = parse_number<pid_t>(fields.at(1)).value_or(0);
  if (parent <= 1) throw std::runtime_error(compose("process {} is an orphan", pid));
  return parent;
}

}  // namespace heddle::testing
