#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "os/fd.h"

namespace heddle::yarn {

// `hadoop fs` reads a path as a glob, but decodes nothing in it.
std::string escape_for_glob(std::string_view path);

// Runs `hadoop fs`, and waits for it.
class HadoopShell {
 public:
  // With this process's own environment and name.
  static Result<HadoopShell> of_caller();
  // For a daemon's child that has become `user`, who must not see the daemon's environment. An
  // empty `command` stands for find_hadoop(). `credentials` are a token file's content, or empty.
  static Result<HadoopShell> as_user(std::vector<std::string> command, const std::string& user,
                                     std::string_view credentials);

  // Returns both of its outputs as one text. The error is kNotFound if a path was not there, and
  // kUnauthenticated for want of a valid token or ticket.
  Result<std::string> run(const std::vector<std::string>& arguments, int input = -1) const;

 private:
  std::vector<std::string> command_;
  Fd token_file_;
};

}  // namespace heddle::yarn
