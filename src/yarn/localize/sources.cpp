#include "yarn/localize/sources.h"

#include <algorithm>

#include "base/text.h"
#include "base/url_escape.h"
#include "yarn/localize/hadoop_fs.h"
#include "yarn/localize/hdfs_tokens.h"
#include "yarn/node/resource_facts.h"
#include "yarn/records/credentials.h"
#include "yarn/records/hdfs_schemes.h"

namespace heddle::yarn {
namespace {

bool is_web(const pb::URLProto& url) {
  return scheme_of(url) == "http" || scheme_of(url) == "https";
}

std::vector<std::string> listed_for(const pb::SourceSettings& settings,
                                    const std::string& authority) {
  const auto found = std::ranges::find(settings.webhdfs(), authority, &pb::NameNodes::authority);
  if (found == settings.webhdfs().end()) return {};
  return {found->urls().begin(), found->urls().end()};
}

// Hadoop's own clients state a size of -1 and a timestamp of 0 for these.
Result<> download_from_web(WebClient& web, const pb::LocalResourceProto& resource,
                           const std::string& target) {
  const pb::URLProto& url = resource.url();
  // A server may tell "a/" from "a", so the path stays as it was given.
  WebRequest request{
      .url = compose("{}://{}{}{}", scheme_of(url), authority_of(url),
                     url.file().starts_with('/') ? "" : "/", escape_for_url(url.file())),
      .login = url.user_info(),
      .file = target};
  if (resource.size() > 0) request.size = resource.size();
  return with_retries([&]() -> Result<> {
    const WebAnswer answer = TRY(web.send(request));
    if (answer.status != 200) return fail(error_of_status(answer.status));
    if (resource.modified_ms() <= 0 || !answer.modified_ms) return {};
    return check_unchanged(resource, *answer.modified_ms, /*coarse=*/true);
  });
}

}  // namespace

Sources::Sources(pb::SourceSettings settings, std::string_view credentials)
    : settings_(std::move(settings)),
      credentials_(parse_credentials(credentials).value_or(pb::CredentialsProto())) {}

WebHdfs::Caller Sources::caller_for(const pb::URLProto& url) const {
  return {.user = settings_.user(), .token = hdfs_token_for(credentials_, url)};
}

std::vector<std::string> Sources::name_nodes_for(const pb::URLProto& url) const {
  const std::string scheme = scheme_of(url);
  const HdfsScheme* const known = find_hdfs_scheme(scheme);
  if (known == nullptr) return {};
  const int usual_port = known->usual_port;
  std::vector<std::string> listed = listed_for(settings_, authority_of(url));
  if (scheme == "hdfs") {
    if (!listed.empty()) return listed;
    if (url.port() == usual_port) return listed_for(settings_, url.host());
    if (url.port() > 0) return {};
    return listed_for(settings_, compose("{}:{}", url.host(), usual_port));
  }

  const bool is_secure = scheme == "swebhdfs";
  std::erase_if(listed, [&](const std::string& server) {
    return is_secure && !server.starts_with("https:");
  });
  if (!listed.empty()) return listed;  // A nameservice.
  return {compose("{}://{}:{}", is_secure ? "https" : "http", url.host(),
                  url.port() > 0 ? url.port() : usual_port)};
}

bool Sources::needs_hadoop(const pb::URLProto& url) const {
  return !is_file_url(url) && !is_web(url) && name_nodes_for(url).empty();
}

Result<> Sources::download(const std::vector<pb::LocalResourceProto>& resources,
                           const std::string& folder) {
  std::vector<pb::LocalResourceProto> by_hadoop;
  for (const pb::LocalResourceProto& resource : resources) {
    if (needs_hadoop(resource.url())) {
      by_hadoop.push_back(resource);
      continue;
    }
    Result<> done =
        download_directly(resource, compose("{}/{}", folder, file_name_of(resource.url())));
    if (!done) {
      if (done.error().place.empty()) done.error().place = shown_url(resource.url());
      return done;
    }
  }
  if (by_hadoop.empty()) return {};
  return download_by_hadoop({settings_.hadoop_command().begin(), settings_.hadoop_command().end()},
                            settings_.user(), by_hadoop, folder);
}

Result<> Sources::download_directly(const pb::LocalResourceProto& resource,
                                    const std::string& target) {
  if (is_web(resource.url())) return download_from_web(web_, resource, target);
  const pb::URLProto& url = resource.url();
  const std::string name = compose("{}://{}", scheme_of(url), authority_of(url));
  if (!file_systems_.contains(name)) {
    file_systems_.try_emplace(name, web_, name_nodes_for(url), caller_for(url));
  }
  return file_systems_.at(name).download(resource, target);
}

}  // namespace heddle::yarn
