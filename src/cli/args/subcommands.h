#pragma once

// Each command's name, flags and help.

#include <span>

#include "cli/args/options.h"

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}  // namespace CLI

namespace heddle {

struct Subcommand {
  const char* name;
  const char* summary;
  void (*declare)(CLI::App&, Options&);
  const char* example;
};

std::span<const Subcommand> all_subcommands();

// Every command takes --dir.
void declare_dir(CLI::App& app, Options& options);

}  // namespace heddle
