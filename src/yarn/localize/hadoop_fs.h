#pragma once

#include <string>
#include <vector>

#include "base/error.h"
#include "yarn/proto/records.pb.h"

namespace heddle::yarn {

// Copies all the resources into `folder` in one run of `hadoop fs`, so their names must differ.
// An empty `command` stands for find_hadoop().
Result<> download_by_hadoop(std::vector<std::string> command, const std::string& user,
                            const std::vector<pb::LocalResourceProto>& resources,
                            const std::string& folder);

}  // namespace heddle::yarn
