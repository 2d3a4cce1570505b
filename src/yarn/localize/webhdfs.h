#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "codec/json.h"
#include "os/fd.h"
#include "yarn/localize/web_client.h"
#include "yarn/proto/records.pb.h"

namespace heddle::yarn {

// Reads and writes one HDFS through its REST interface, in a user's name.
class WebHdfs {
 public:
  struct Caller {
    std::string user;
    std::string token;  // A delegation token, as text. Without one, the name is only claimed.
  };

  // `servers` are the NameNodes' URLs, of which one is active. An error is kUnauthenticated if HDFS
  // wants a token that the caller lacks, or no longer takes the caller's.
  WebHdfs(WebClient& web, std::vector<std::string> servers, Caller caller);

  // A file, or a folder with all that is in it.
  Result<> download(const pb::LocalResourceProto& resource, const std::string& target);

  // Nothing if it is not there.
  Result<std::optional<std::string>> owner_of(const std::string& path);
  // A mode is in octal.
  Result<> make_folder(const std::string& path, std::string_view mode);
  // Replaces any file that is there.
  Result<> upload(const std::string& path, std::string_view mode, const Fd& content);
  // Fails if `to` is there.
  Result<> rename(const std::string& from, const std::string& to);

 private:
  struct Item {
    std::string name;
    bool is_folder = false;
    std::int64_t size = 0;
    std::int64_t modified_ms = 0;
  };

  // Of `request`, the URL is left out. The answer is the body, unless that goes to a file.
  Result<std::string> call(const std::string& path, std::string_view operation, WebRequest request);
  // One member of the answer to a PUT.
  Result<Json> change(const std::string& path, const std::string& operation, const char* member);
  // GETFILESTATUS gives the item itself, and LISTSTATUS those in it.
  Result<std::vector<Item>> items(const std::string& path, std::string_view operation);
  Result<> copy(const std::string& path, const Item& item, const std::string& target);

  WebClient& web_;
  std::vector<std::string> servers_;  // The one that last answered is first.
  Caller caller_;
};

}  // namespace heddle::yarn
