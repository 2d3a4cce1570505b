#pragma once

// What follows from a resource's record alone. The parts of its URL are plain text, not escaped.

#include <cstdint>
#include <string>

#include "base/error.h"
#include "yarn/proto/records.pb.h"

namespace heddle::yarn {

bool is_file_url(const pb::URLProto& url);
// In lower case.
std::string scheme_of(const pb::URLProto& url);
// "HOST:PORT", or "HOST" if it has no port.
std::string authority_of(const pb::URLProto& url);
// Absolute, with no "." or "..", and no slash at the end but the root's.
std::string path_of(const pb::URLProto& url);
// What its copy is called.
std::string file_name_of(const pb::URLProto& url);
// For messages: printable, and without the parts that may be secret.
std::string shown_url(const pb::URLProto& url);

// `coarse` is for a source that tells only whole seconds.
Result<> check_unchanged(const pb::LocalResourceProto& resource, std::int64_t modified_ms,
                         bool coarse = false);
// For a file or folder that is the source, or has been given its time.
Result<> check_file_unchanged(const pb::LocalResourceProto& resource, const std::string& path);

}  // namespace heddle::yarn
