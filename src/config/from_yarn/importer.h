#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "config/daemon_config.h"
#include "config/from_yarn/files/properties.h"
#include "config/from_yarn/report.h"

namespace heddle::importer {

struct SourceText {
  std::string path;
  std::string content;
};

struct Imported {
  std::string toml;
  DaemonConfig config;  // What `toml` says.
  std::vector<Note> notes;
  // The site names an allocation file that is not here. No daemon may run without its queues.
  std::optional<Error> missing_file;
};

std::optional<std::string> from_own_environment(const std::string& name);

// Hadoop's XML files, of any kinds, as a config. Among files of one kind, a later one goes on top.
// A yarn-site.xml with no scheduler's file brings in its own.
Result<Imported> import_texts(const std::vector<SourceText>& sources,
                              const EnvironmentLookup& environment = from_own_environment);
Result<Imported> import_files(const std::vector<std::string>& paths);

struct LoadedConfig {
  DaemonConfig config;
  std::vector<std::string> report;  // Empty for TOML.
  std::string toml;                 // What `config` was read from.
};

// heddle's TOML or Hadoop's XML, by its content.
Result<LoadedConfig> load_any_config(const std::string& path);

}  // namespace heddle::importer
