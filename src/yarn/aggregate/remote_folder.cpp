#include "yarn/aggregate/remote_folder.h"

#include <sys/stat.h>

#include <cstdio>

#include "base/text.h"
#include "base/units.h"
#include "net/address.h"
#include "os/files.h"
#include "yarn/localize/sources.h"
#include "yarn/localize/webhdfs.h"
#include "yarn/node/hadoop_shell.h"

namespace heddle::yarn {
namespace {

using FolderOwner = Result<std::optional<std::string>>;

class MountedFolder final : public RemoteFolder {
 public:
  MountedFolder(std::string top, User user) : top_(std::move(top)), user_(std::move(user)) {
    // Without this bit on the top folder, the group would be the user's own, which others may be
    // in.
    struct stat facts{};
    const bool hands_group_down =
        ::stat(top_.c_str(), &facts) == 0 && (facts.st_mode & S_ISGID) != 0;
    ::umask(hands_group_down ? 0007 : 0077);
  }

  FolderOwner owner_of(const std::string& path) override {
    struct stat facts{};
    if (::lstat(whole(path).c_str(), &facts) == 0) {
      return facts.st_uid == user_.uid ? user_.name : compose("uid {}", facts.st_uid);
    }
    if (errno == ENOENT) return std::nullopt;
    return fail(system_error(whole(path), "look at it"));
  }

  // Not those above it, which may stand for a mount that is missing.
  Result<> make_top() override {
    TRY(make_folder(top_, 0700));
    if (::chmod(top_.c_str(), 01777) != 0) return fail(system_error(top_, "open it to all"));
    return {};
  }

  Result<> make_folders(const std::vector<std::string>& paths) override {
    for (const std::string& path : paths) TRY(make_folder(whole(path), 0770));
    return {};
  }

  Result<> write(const std::string& path, const Fd& content) override {
    const std::string target = whole(path);
    ::unlink(target.c_str());
    const Fd file = TRY(open_file(target, O_WRONLY | O_CREAT | O_EXCL, 0640));
    for (std::string piece; !(piece = TRY(read_rest(content, "the logs", kMiB))).empty();) {
      TRY(write_all(file.get(), piece, target));
    }
    if (::fsync(file.get()) != 0) return fail(system_error(target, "write"));
    return {};
  }

  // Only this node writes these names, and only one upload of the user's runs there.
  Result<> rename(const std::string& from, const std::string& to) override {
    if (exists(whole(to))) return fail(system_error(whole(to), "make the file", EEXIST));
    if (std::rename(whole(from).c_str(), whole(to).c_str()) == 0) return {};
    return fail(system_error(whole(from), "rename"));
  }

 private:
  [[nodiscard]] std::string whole(const std::string& path) const { return top_ + "/" + path; }

  std::string top_;
  User user_;
};

class WebHdfsFolder final : public RemoteFolder {
 public:
  WebHdfsFolder(std::vector<std::string> servers, std::string top, WebHdfs::Caller caller)
      : hdfs_(web_, std::move(servers), std::move(caller)), top_(std::move(top)) {}

  FolderOwner owner_of(const std::string& path) override { return hdfs_.owner_of(whole(path)); }
  Result<> make_top() override { return hdfs_.make_folder(top_, "1777"); }

  // One by one, since a folder that is made on the way would get the mode of the top one.
  Result<> make_folders(const std::vector<std::string>& paths) override {
    for (const std::string& path : paths) TRY(hdfs_.make_folder(whole(path), "770"));
    return {};
  }

  Result<> write(const std::string& path, const Fd& content) override {
    return hdfs_.upload(whole(path), "640", content);
  }
  Result<> rename(const std::string& from, const std::string& to) override {
    return hdfs_.rename(whole(from), whole(to));
  }

 private:
  [[nodiscard]] std::string whole(const std::string& path) const {
    return path.empty() ? top_ : top_ + "/" + path;
  }

  WebClient web_;
  WebHdfs hdfs_;
  std::string top_;
};

// Each call costs a JVM.
class HadoopFolder final : public RemoteFolder {
 public:
  HadoopFolder(HadoopShell shell, std::string top)
      : shell_(std::move(shell)), top_(std::move(top)) {}

  FolderOwner owner_of(const std::string& path) override {
    constexpr std::string_view kMark = "owner=";
    const Result<std::string> told = shell_.run({"-stat", compose("{}%u", kMark), whole(path)});
    if (!told && told.error().code == ErrorCode::kNotFound) return std::nullopt;
    if (!told) return fail(told.error());
    for (const std::string_view line : split(*told, '\n')) {
      if (line.starts_with(kMark)) return std::string(line.substr(kMark.size()));
    }
    return invalid("`hadoop fs -stat` named no owner", "check hadoop_command under [yarn]");
  }

  Result<> make_top() override {
    TRY(shell_.run({"-mkdir", "-p", whole("")}));
    TRY(shell_.run({"-chmod", "1777", whole("")}));
    return {};
  }

  Result<> make_folders(const std::vector<std::string>& paths) override {
    std::vector<std::string> arguments{"-Dfs.permissions.umask-mode=007", "-mkdir", "-p"};
    for (const std::string& path : paths) arguments.push_back(whole(path));
    TRY(shell_.run(arguments));
    return {};
  }

  Result<> write(const std::string& path, const Fd& content) override {
    TRY(shell_.run({"-Dfs.permissions.umask-mode=027", "-put", "-f", "-d", "-", whole(path)},
                   content.get()));
    return {};
  }

  Result<> rename(const std::string& from, const std::string& to) override {
    TRY(shell_.run({"-mv", whole(from), whole(to)}));
    return {};
  }

 private:
  [[nodiscard]] std::string whole(const std::string& path) const {
    return escape_for_glob(path.empty() ? top_ : top_ + "/" + path);
  }

  HadoopShell shell_;
  std::string top_;
};

// The config has checked that it is SCHEME://AUTHORITY/PATH.
pb::URLProto folder_url(std::string_view folder) {
  const std::size_t authority = folder.find("://") + 3;
  const std::size_t path = folder.find('/', authority);
  const std::string_view server = folder.substr(authority, path - authority);
  const std::optional<Address> address = parse_address(server);
  pb::URLProto url;
  url.set_scheme(std::string(folder.substr(0, folder.find(':'))));
  url.set_host(address ? address->host : std::string(server));
  if (address) url.set_port(address->port);
  url.set_file(std::string(folder.substr(path)));
  return url;
}

}  // namespace

Result<std::unique_ptr<RemoteFolder>> open_remote_folder(const UploadOrder& order, const User& user,
                                                         std::string_view credentials) {
  if (order.folder.starts_with('/')) return std::make_unique<MountedFolder>(order.folder, user);
  const pb::URLProto url = folder_url(order.folder);
  pb::SourceSettings settings;
  settings.set_user(user.name);
  for (const auto& [authority, urls] : order.webhdfs) {
    pb::NameNodes& name_nodes = *settings.add_webhdfs();
    name_nodes.set_authority(authority);
    name_nodes.mutable_urls()->Add(urls.begin(), urls.end());
  }
  const Sources sources(settings, credentials);
  if (auto servers = sources.name_nodes_for(url); !servers.empty()) {
    return std::make_unique<WebHdfsFolder>(std::move(servers), url.file(), sources.caller_for(url));
  }
  return std::make_unique<HadoopFolder>(
      TRY(HadoopShell::as_user(order.hadoop_command, user.name, credentials)), order.folder);
}

}  // namespace heddle::yarn
