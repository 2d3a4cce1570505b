#include "store/etcd/etcd_client.h"

#include "base/text.h"
#include "base/units.h"
#include "os/files.h"

namespace heddle::etcd {
namespace {

Result<std::string> read_pem(const std::string& path) {
  if (path.empty()) return std::string();
  std::string pem = TRY(read_file(path, kMiB));
  if (pem.find("-----BEGIN ") != std::string::npos) return pem;
  return fail({.place = printable(path),
               .cause = "it holds no key or certificate in PEM",
               .remedy = "check the files under [etcd] in the config"});
}

Error explain_refusal(Error error) {
  error.place = "etcd at " + error.place;
  if (error.cause.ends_with("database space exceeded")) {
    error.cause = "it has reached its quota";
    error.remedy = "run etcdctl's compact, defrag and alarm disarm, or raise --quota-backend-bytes";
  } else if (error.code == ErrorCode::kNoSpace) {  // It has too many requests.
    error.code = ErrorCode::kUnavailable;
  } else if (error.remedy.empty()) {
    error.remedy = "check [etcd] in the config, and this client's role in etcd";
  }
  return error;
}

}  // namespace

pb::Range range_of(std::string key, std::string end) {
  pb::Range range;
  range.set_key(std::move(key));
  if (!end.empty()) range.set_end(std::move(end));
  return range;
}

Result<std::unique_ptr<Client>> Client::open(const EtcdSettings& settings) {
  ensure(!settings.endpoints.empty(), "etcd has an endpoint");
  std::optional<rpc::Tls> tls;
  if (!settings.ca_file.empty()) {
    tls.emplace();
    tls->authority = TRY(read_pem(settings.ca_file));
    tls->key = TRY(read_pem(settings.key_file));
    tls->certificate = TRY(read_pem(settings.cert_file));
  }
  auto client = std::make_unique<Client>();
  client->settings_ = settings;
  for (const std::string& endpoint : settings.endpoints) {
    client->members_.push_back(
        TRY(rpc::Channel::open(std::string(address_of_endpoint(endpoint)), tls)));
  }
  return client;
}

std::string Client::key(std::string_view name) const {
  return compose("{}/{}", settings_.prefix, name);
}

std::string Client::place() const { return "etcd prefix " + printable(settings_.prefix); }

bool Client::is_members_own(const Error& error) {
  return error.code == ErrorCode::kUnavailable || error.code == ErrorCode::kUnauthenticated;
}

// A silent member is soon passed over, but a cluster that is slow all round gets its time.
Duration Client::patience(std::size_t tries) const {
  return tries > members_.size() ? settings_.lease : settings_.lease / 3;
}

Result<> Client::exchange(std::string_view method, const Message& request, Message& answer,
                          Duration timeout) {
  std::size_t member = current_;
  const Result<std::string> bytes =
      members_[member]->call(method, request.SerializeAsString(), timeout);
  if (bytes && answer.ParseFromString(*bytes)) return {};
  Error error = bytes ? Error{.code = ErrorCode::kUnavailable,
                              .place = printable(settings_.endpoints[member]),
                              .cause = "its answer is not etcd's",
                              .remedy = "check endpoints under [etcd] in the config"}
                      : explain_refusal(bytes.error());
  // Another thread may have moved on already.
  if (is_members_own(error)) {
    current_.compare_exchange_strong(member, (member + 1) % members_.size());
  }
  return fail(std::move(error));
}

}  // namespace heddle::etcd
