#pragma once

// What the aggregator keeps of an attempt, and what it tells the uploader.

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/user.h"
#include "codec/model_records.h"

namespace heddle::yarn {

// A file in the folder `unsent` holds one of these. The names are a storage format.
struct UnsentLogs {
  User owner;  // With the name that Hadoop's layout has.
  std::string application;
  std::string container;
  std::string node;  // HOST_PORT.
  // With Kerberos, two token files in base64: the submission's, and the container's own.
  std::vector<std::string> credentials;
};

void describe_record(auto visit, record::Of<UnsentLogs> auto& logs) {
  VISIT_MEMBERS(logs, owner, application, container, node, credentials);
}

// How the uploader ends if the file system takes none of the credentials. No later try would help.
constexpr int kUploaderLacksLogin = 77;

// Some attempts of one job, which become one file.
struct UploadOrder {
  UnsentLogs first;  // But with the credentials of the last, which are the youngest.
  std::map<std::string, std::string> stems;  // By container.
  std::string folder;
  std::string suffix;
  bool is_own_folder = false;  // It is in the node's log folder.
  bool checks_folder = false;  // It may not be there.
  std::map<std::string, std::vector<std::string>> webhdfs;
  std::vector<std::string> hadoop_command;
};

void describe_record(auto visit, record::Of<UploadOrder> auto& order) {
  VISIT_MEMBERS(order, first, stems, folder, suffix, is_own_folder, checks_folder, webhdfs,
                hadoop_command);
}

}  // namespace heddle::yarn
