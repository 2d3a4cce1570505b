#include "os/process_state.h"

#include "base/text.h"
#include "os/files.h"

namespace heddle {

bool is_process_stopped(pid_t pid) {
  const std::string line = read_file(compose("/proc/{}/stat", pid)).value_or("");
  const std::size_t name_end = line.rfind(") ");  // The name may hold anything.
  if (name_end == std::string::npos) return false;
  const char state = line[name_end + 2];
  return state == 'T' || state == 't';
}

}  // namespace heddle
