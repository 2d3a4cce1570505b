#pragma once

#include <string>
#include <string_view>

#include "base/error.h"
#include "yarn/proto/records.pb.h"

namespace heddle::yarn {

// Hadoop's "HDTS" token file, in either of its versions. No bytes means no credentials, and bytes
// after the end are ignored, since Spark pads them.
Result<pb::CredentialsProto> parse_credentials(std::string_view bytes);
// In version 0, which every client reads.
std::string write_credentials(const pb::CredentialsProto& credentials);

// One token as text, as Hadoop writes it for URLs and headers. It holds the password.
Result<pb::TokenProto> parse_token_text(const std::string& text);
std::string token_text(const pb::TokenProto& token);

}  // namespace heddle::yarn
