#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "yarn/localize/web_client.h"
#include "yarn/localize/webhdfs.h"
#include "yarn/proto/private.pb.h"

namespace heddle::yarn {

// Chooses the way to each remote resource: HTTP, WebHDFS or `hadoop fs`.
class Sources {
 public:
  // `credentials` are the user's token file. `hadoop fs` finds its own.
  explicit Sources(pb::SourceSettings settings, std::string_view credentials = "");

  // Those that do cost a JVM for each call of download().
  [[nodiscard]] bool needs_hadoop(const pb::URLProto& url) const;
  // Puts each in `folder` under its own name, and checks that it is as its submitter saw it.
  Result<> download(const std::vector<pb::LocalResourceProto>& resources,
                    const std::string& folder);
  // None if WebHDFS is not the way.
  [[nodiscard]] std::vector<std::string> name_nodes_for(const pb::URLProto& url) const;
  [[nodiscard]] WebHdfs::Caller caller_for(const pb::URLProto& url) const;

 private:
  Result<> download_directly(const pb::LocalResourceProto& resource, const std::string& target);

  pb::SourceSettings settings_;
  pb::CredentialsProto credentials_;
  WebClient web_;
  std::map<std::string, WebHdfs> file_systems_;  // Each knows its active NameNode.
};

}  // namespace heddle::yarn
