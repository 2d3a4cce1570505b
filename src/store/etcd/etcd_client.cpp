#include "store/etcd/etcd_client.h"

#include <grpcpp/channel.h>

#include <tuple>

#include "base/text.h"
#include "base/units.h"
#include "net/grpc/rpc.h"
#include "os/files.h"
#include "store/etcd/proto/services.grpc.pb.h"

namespace heddle::etcd {
namespace {

using KvStub = etcdserverpb::KV::Stub;
using LeaseStub = etcdserverpb::Lease::Stub;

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
  if (error.cause == rpc::kNoAnswer) {
    error.cause = "its answer is not etcd's";
    error.remedy = "check endpoints under [etcd] in the config";
  } else if (error.cause.ends_with("database space exceeded")) {
    error.cause = "it has reached its quota";
    error.remedy = "run etcdctl's compact, defrag and alarm disarm, or raise --quota-backend-bytes";
  } else if (error.code == ErrorCode::kNoSpace) {  // It has too many requests.
    error.code = ErrorCode::kUnavailable;
  } else if (error.remedy.empty()) {
    error.remedy = "check [etcd] in the config, and this client's role in etcd";
  }
  return error;
}

bool is_members_own(const Error& error) {
  return error.code == ErrorCode::kUnavailable || error.code == ErrorCode::kUnauthenticated;
}

pb::LeaseId lease_named(std::int64_t id) {
  pb::LeaseId lease;
  lease.set_id(id);
  return lease;
}

}  // namespace

struct Client::Member {
  Member(std::string address, const std::optional<rpc::Tls>& tls)
      : channel(std::move(address), tls), stubs(channel.for_stubs(), channel.for_stubs()) {}

  rpc::Channel channel;
  std::tuple<KvStub, LeaseStub> stubs;
};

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
  std::unique_ptr<Client> client(new Client(settings));
  for (const std::string& endpoint : settings.endpoints) {
    client->members_.push_back(
        std::make_unique<Member>(std::string(address_of_endpoint(endpoint)), tls));
  }
  return client;
}

Client::Client(EtcdSettings settings) : settings_(std::move(settings)) {}
Client::~Client() = default;

std::string Client::key(std::string_view name) const {
  return compose("{}/{}", settings_.prefix, name);
}

std::string Client::place() const { return "etcd prefix " + printable(settings_.prefix); }

// A silent member is soon passed over, but a cluster that is slow all round gets its time.
Duration Client::patience(std::size_t tries) const {
  return tries > members_.size() ? settings_.lease : settings_.lease / 3;
}

template <class Stub, class Answer>
Result<Answer> Client::call(auto method, const auto& request, Timeout timeout) {
  for (std::size_t tries = 1;; ++tries) {
    std::size_t chosen = current_;
    Member& member = *members_[chosen];
    Answer answer;
    const Result<> answered =
        member.channel.call(timeout.value_or(patience(tries)), [&](grpc::ClientContext* context) {
          return (std::get<Stub>(member.stubs).*method)(context, request, &answer);
        });
    if (answered) return answer;
    Error error = explain_refusal(answered.error());
    if (!is_members_own(error)) return fail(std::move(error));
    // Another thread may have moved on already.
    current_.compare_exchange_strong(chosen, (chosen + 1) % members_.size());
    if (timeout || tries > members_.size()) return fail(std::move(error));
  }
}

Result<pb::Found> Client::read(const pb::Range& range, Timeout timeout) {
  return call<KvStub, pb::Found>(&KvStub::Range, range, timeout);
}

Result<pb::Verdict> Client::transact(const pb::Transaction& transaction, Timeout timeout) {
  return call<KvStub, pb::Verdict>(&KvStub::Txn, transaction, timeout);
}

Result<pb::Found> Client::compact(std::int64_t revision, Timeout timeout) {
  pb::Compaction compaction;
  compaction.set_revision(revision);
  return call<KvStub, pb::Found>(&KvStub::Compact, compaction, timeout);
}

Result<pb::Lease> Client::grant_lease(Duration length) {
  pb::LeaseWish wish;
  wish.set_seconds(std::chrono::ceil<std::chrono::seconds>(length).count());
  return call<LeaseStub, pb::Lease>(&LeaseStub::LeaseGrant, wish, std::nullopt);
}

Result<pb::Lease> Client::renew_lease(std::int64_t id, Timeout timeout) {
  return call<LeaseStub, pb::Lease>(&LeaseStub::LeaseKeepAlive, lease_named(id), timeout);
}

Result<pb::Lease> Client::revoke_lease(std::int64_t id, Timeout timeout) {
  return call<LeaseStub, pb::Lease>(&LeaseStub::LeaseRevoke, lease_named(id), timeout);
}

}  // namespace heddle::etcd
