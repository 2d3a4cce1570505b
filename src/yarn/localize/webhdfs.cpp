#include "yarn/localize/webhdfs.h"

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "base/url_escape.h"
#include "codec/json.h"
#include "codec/json_limits.h"
#include "os/files.h"
#include "yarn/node/resource_facts.h"

namespace heddle::yarn {
namespace {

constexpr std::size_t kLongestRemoteMessage = 500;

tl::unexpected<Error> not_webhdfs() {
  return invalid("the server's answer is not one of WebHDFS",
                 "name the NameNode's HTTP address, which is dfs.namenode.http-address");
}

// A server may quote the URL that it was asked for, which has the token.
Error error_of_answer(const WebAnswer& answer, const std::string& token) {
  if (answer.status == 401 && token.empty()) {
    return {.code = ErrorCode::kUnauthenticated,
            .cause = "HDFS wants a login, and there is no delegation token for it",
            .remedy =
                "submit with a token for that file system: name it in "
                "spark.kerberos.access.hadoopFileSystems or mapreduce.job.hdfs-servers"};
  }
  Error error = error_of_status(answer.status);
  try {
    const Json thrown = parse_json(answer.body).value_or(Json()).at("RemoteException");
    const std::string name = thrown.at("exception");
    std::string message = thrown.at("message");
    boost::replace_all(message, token, "***");
    error.cause = printable(name + ": " +
                            message.substr(0, std::min(message.find('\n'), kLongestRemoteMessage)));
    if (name == "FileNotFoundException") error.code = ErrorCode::kNotFound;
    if (name == "InvalidToken" || message.find("$InvalidToken") != std::string::npos) {
      error.code = ErrorCode::kUnauthenticated;
      error.remedy = "submit with a new token, whose renewer is the manager's principal";
      return error;
    }
    // Any IOException comes as 403: a standby's refusal too, and safe mode.
    if (answer.status == 403 && name != "AccessControlException" && name != "SecurityException") {
      error.code = ErrorCode::kUnavailable;
      error.remedy = "check that HDFS is up, and that webhdfs under [yarn] lists all its NameNodes";
    }
  } catch (const Json::exception&) {
    return error;  // The status is all that is known.
  }
  return error;
}

bool is_plain_name(const std::string& name) {
  return !name.empty() && name != "." && name != ".." &&
         name.find_first_of(std::string_view("/\0", 2)) == std::string::npos;
}

}  // namespace

WebHdfs::WebHdfs(WebClient& web, std::vector<std::string> servers, Caller caller)
    : web_(web), servers_(std::move(servers)), caller_(std::move(caller)) {
  for (std::string& server : servers_) server.erase(server.find_last_not_of('/') + 1);
}

Result<> WebHdfs::download(const pb::LocalResourceProto& resource, const std::string& target) {
  const std::string path = path_of(resource.url());
  const Item item = TRY(items(path, "GETFILESTATUS")).at(0);
  TRY(check_unchanged(resource, item.modified_ms));
  return copy(path, item, target);
}

Result<std::optional<std::string>> WebHdfs::owner_of(const std::string& path) try {
  const Result<std::string> answer = call(path, "GETFILESTATUS", {});
  if (!answer && answer.error().code == ErrorCode::kNotFound) return std::nullopt;
  if (!answer) return fail(answer.error());
  return parse_json(*answer).value_or(Json()).at("FileStatus").at("owner").get<std::string>();
} catch (const Json::exception&) {
  return not_webhdfs();
}

Result<> WebHdfs::make_folder(const std::string& path, std::string_view mode) {
  TRY(change(path, compose("MKDIRS&permission={}", mode), "boolean"));
  return {};
}

// The NameNode names a DataNode, which takes the content. That can be sent only once.
Result<> WebHdfs::upload(const std::string& path, std::string_view mode, const Fd& content) {
  const Json place = TRY(change(
      path, compose("CREATE&overwrite=true&noredirect=true&permission={}", mode), "Location"));
  if (!place.is_string()) return not_webhdfs();
  const WebAnswer answer =
      TRY(web_.send({.url = place.get<std::string>(), .is_put = true, .content = content.get()}));
  if (answer.status != 201) return fail(error_of_answer(answer, caller_.token));
  return {};
}

Result<> WebHdfs::rename(const std::string& from, const std::string& to) {
  if (TRY(change(from, "RENAME&destination=" + escape_for_url(to), "boolean")) == true) return {};
  return conflict("HDFS did not rename a file to " + quote(to), "see the NameNode's log");
}

Result<Json> WebHdfs::change(const std::string& path, const std::string& operation,
                             const char* member) {
  const Json answer = parse_json(TRY(call(path, operation, {.is_put = true}))).value_or(Json());
  if (!answer.contains(member)) return not_webhdfs();
  return answer.at(member);
}

Result<std::string> WebHdfs::call(const std::string& path, std::string_view operation,
                                  WebRequest request) {
  std::string body;
  const std::string login = caller_.token.empty() ? "user.name=" + escape_for_url(caller_.user)
                                                  : "delegation=" + caller_.token;
  const auto ask_first = [&]() -> Result<> {
    request.url = compose("{}/webhdfs/v1{}?op={}&{}", servers_.front(), escape_for_url(path),
                          operation, login);
    WebAnswer answer = TRY(web_.send(request));
    if (answer.status != 200) return fail(error_of_answer(answer, caller_.token));
    body = std::move(answer.body);
    return {};
  };
  TRY(with_retries([&]() -> Result<> {
    Error all{.code = ErrorCode::kUnavailable};
    for (std::size_t left = servers_.size(); left > 0; --left) {
      Result<> asked = ask_first();
      if (asked || asked.error().code != ErrorCode::kUnavailable) return asked;
      all.cause += (all.cause.empty() ? "" : ", and ") + asked.error().cause;
      all.remedy = asked.error().remedy;
      std::ranges::rotate(servers_, servers_.begin() + 1);
    }
    return fail(all);
  }));
  return body;
}

Result<std::vector<WebHdfs::Item>> WebHdfs::items(const std::string& path,
                                                  std::string_view operation) try {
  const Json answer =
      parse_json(TRY(call(path, operation, {})), kMostJsonValuesInAnswer).value_or(Json());
  const Json listed = operation == "LISTSTATUS" ? answer.at("FileStatuses").at("FileStatus")
                                                : Json::array({answer.at("FileStatus")});
  std::vector<Item> found;
  found.reserve(listed.size());
  for (const Json& status : listed) {
    found.push_back({.name = status.at("pathSuffix"),
                     .is_folder = status.at("type") == "DIRECTORY",
                     .size = status.at("length"),
                     .modified_ms = status.at("modificationTime")});
  }
  return found;
} catch (const Json::exception&) {
  return not_webhdfs();
}

// The limit on the length of `target` bounds the depth.
Result<> WebHdfs::copy(const std::string& path, const Item& item, const std::string& target) {
  if (!item.is_folder) {
    TRY(call(path, "OPEN", {.file = target, .size = item.size}));
    return {};
  }
  TRY(heddle::make_folder(target, 0700));
  for (const Item& inner : TRY(items(path, "LISTSTATUS"))) {
    if (!is_plain_name(inner.name)) return not_webhdfs();
    TRY(copy(compose("{}/{}", path == "/" ? "" : path, inner.name), inner,
             compose("{}/{}", target, inner.name)));
  }
  return {};
}

}  // namespace heddle::yarn
