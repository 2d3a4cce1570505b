#include "support/scratch.h"

#include <sys/stat.h>

#include <cstdlib>
#include <filesystem>
#include <thread>

#include "base/text.h"
#include "os/files.h"

namespace heddle::testing {

bool eventually(const std::function<bool()>& condition, std::chrono::seconds limit) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return true;
}

Scratch::Scratch(const std::string& parent) : path_(parent + "/heddle-test-XXXXXX") {
  if (::mkdtemp(path_.data()) == nullptr) {
    must(Result<>(fail(system_error(path_, "make a folder"))));
  }
  ::chmod(path_.c_str(), 0755);
}

Scratch::~Scratch() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string Scratch::operator/(std::string_view name) const {
  return compose("{}/{}", path_, name);
}

std::string Scratch::write(std::string_view name, std::string_view content, mode_t mode) const {
  std::string file = *this / name;
  must(write_all(must(open_file(file, O_WRONLY | O_CREAT | O_TRUNC, mode)).get(), content, file));
  return file;
}

std::string Scratch::read(std::string_view name) const {
  return read_file(*this / name).value_or("");
}

std::string built(std::string_view name) {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path() / name;
}

}  // namespace heddle::testing
