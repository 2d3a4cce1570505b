#include "yarn/node/resource_facts.h"

#include <sys/stat.h>

#include <filesystem>

#include "base/text.h"
#include "os/files.h"

namespace heddle::yarn {

bool is_file_url(const pb::URLProto& url) { return scheme_of(url) == "file"; }

std::string scheme_of(const pb::URLProto& url) { return to_lower(url.scheme()); }

std::string authority_of(const pb::URLProto& url) {
  return url.port() > 0 ? compose("{}:{}", url.host(), url.port()) : url.host();
}

std::string path_of(const pb::URLProto& url) {
  const std::string normal = std::filesystem::path("/" + url.file()).lexically_normal();
  return "/" + join(split(normal, '/'), "/");
}

std::string file_name_of(const pb::URLProto& url) {
  const std::string name = std::filesystem::path(path_of(url)).filename();
  return name.empty() ? "root" : name;
}

std::string shown_url(const pb::URLProto& url) {
  if (is_file_url(url)) return printable(url.file());
  std::string path = path_of(url);
  // It is part of the name, but may have been meant as a query with a signature.
  if (const std::size_t mark = path.find('?'); mark != std::string::npos) {
    path.erase(mark).append("?...");
  }
  return printable(compose("{}://{}{}", scheme_of(url), authority_of(url), path));
}

Result<> check_unchanged(const pb::LocalResourceProto& resource, std::int64_t modified_ms,
                         bool coarse) {
  const std::int64_t stated = resource.modified_ms();
  // Some JVMs too see only whole seconds.
  const std::int64_t unit = coarse || stated % 1000 == 0 ? 1000 : 1;
  if (modified_ms / unit == stated / unit) return {};
  return fail({.place = shown_url(resource.url()),
               .cause = compose("the resource has changed since the application was submitted: its "
                                "timestamp is {}, not {}",
                                modified_ms, stated),
               .remedy = "leave it alone while the application runs"});
}

Result<> check_file_unchanged(const pb::LocalResourceProto& resource, const std::string& path) {
  struct stat facts{};
  if (::access(path.c_str(), R_OK) != 0 || ::stat(path.c_str(), &facts) != 0) {
    return fail(system_error(shown_url(resource.url()), "read the resource"));
  }
  return check_unchanged(resource,
                         (facts.st_mtim.tv_sec * 1000) + (facts.st_mtim.tv_nsec / 1'000'000));
}

}  // namespace heddle::yarn
