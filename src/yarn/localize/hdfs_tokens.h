#pragma once

#include <string>

#include "yarn/proto/records.pb.h"

namespace heddle::yarn {

// The delegation token for the file system of that URL, as WebHDFS takes it. Empty if there is
// none. A token names its service, and is never chosen for another, whose server could abuse it.
std::string hdfs_token_for(const pb::CredentialsProto& credentials, const pb::URLProto& url);

}  // namespace heddle::yarn
