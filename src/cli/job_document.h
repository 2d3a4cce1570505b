#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "base/error.h"
#include "cli/args/job_flags.h"
#include "cli/args/options.h"
#include "config/toml_file.h"
#include "core/model/job.h"

namespace heddle {

// The job that a command line describes, as the API takes it: the job file or the command, then the
// flags on top, with the submitter's folder, umask and environment beneath.
class JobDocument {
 public:
  static Result<JobDocument> build(const Options& options);

  [[nodiscard]] const Json& json() const { return document_; }
  [[nodiscard]] const JobSpec& spec() const { return spec_; }

  // Whether the workdir and the programs exist, as this user sees them now.
  [[nodiscard]] Result<> check_paths() const;
  // Turns an error's key path into the flag or the line that it came from.
  [[nodiscard]] Error locate(Error error) const;

 private:
  Result<> load(const Options& options);
  Result<> apply_flags(const Options& options);
  Result<> inherit();

  std::optional<TomlFile> file_;
  std::map<std::string, std::string> flags_by_key_path_;
  Json document_;
  JobSpec spec_;
};

// A flag's text as the value that its key takes. What is not a number stays text, to be refused.
Result<Json> flag_value(const JobFlag& flag, const std::string& written);

}  // namespace heddle
