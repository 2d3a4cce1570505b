#include "support/unit/etcd_fixture.h"

#include <random>

#include "codec/model_records.h"

namespace heddle::testing {

EtcdFixture::EtcdFixture(EtcdOptions options)
    : server(std::move(options)), settings(server.settings()) {
  settings.lease = 15s;
  client = must(etcd::Client::open(settings));
}

Term EtcdFixture::lead() const { return take_over(must(Election::enter(settings, "a manager"))); }

Term EtcdFixture::take_over(std::unique_ptr<Election> election) const {
  eventually([&] { return election->view().leads; });
  std::unique_ptr<Store> store = must(election->open_store(scratch.path()));
  return {.election = std::move(election), .store = std::move(store)};
}

std::unique_ptr<etcd::Campaign> EtcdFixture::lead_by_hand() const {
  auto campaign = must(etcd::Campaign::enter(*client, "a test"));
  eventually([&] { return campaign->leads(); });
  return campaign;
}

std::map<std::string, std::string> EtcdFixture::keys_in(const std::string& folder) const {
  const auto found =
      must(client->read(etcd::range_of(client->key(folder), client->key(folder + "~"))));
  std::map<std::string, std::string> keys;
  for (const etcd::pb::Pair& pair : found.pairs()) {
    keys[pair.key().substr(client->key("").size())] = pair.value();
  }
  return keys;
}

void EtcdFixture::put_key(const std::string& name, const std::string& value) const {
  etcd::pb::Transaction transaction;
  etcd::pb::Put& put = *transaction.add_then()->mutable_put();
  put.set_key(client->key(name));
  put.set_value(value);
  must(client->transact(transaction));
}

void EtcdFixture::remove_key(const std::string& name) const {
  etcd::pb::Transaction transaction;
  *transaction.add_then()->mutable_remove() = etcd::range_of(client->key(name));
  must(client->transact(transaction));
}

Batch job_with_attempts(std::uint64_t number, std::uint64_t attempts, std::optional<Time> ended) {
  Job job{.id = JobId{number}};
  job.spec.env = {{"LATIN", "caf\xe9"}};
  const State state = ended ? State::kSucceeded : State::kRunning;
  Batch batch{.new_jobs = {std::make_shared<const Job>(job)},
              .statuses = {{job.id, {.state = state, .ended = ended, .attempts = attempts}}}};
  for (std::uint64_t serial = 1; serial <= attempts; ++serial) {
    batch.attempts.push_back({.id = {.job = job.id, .serial = serial},
                              .index = static_cast<std::int64_t>(serial),
                              .state = state});
  }
  return batch;
}

std::string noise(std::size_t bytes) {
  static std::minstd_rand random(1);
  std::string text(bytes, ' ');
  for (char& letter : text) letter = static_cast<char>('#' + (random() % 57));
  return text;
}

std::string contents_of(Store& store) {
  const Snapshot snapshot = must(store.load());
  const KeptJobs kept = must(store.kept_jobs(0));
  std::string all = compose("{} {} {} {} {}\n", raw(snapshot.last_job), snapshot.jobs.size(),
                            snapshot.attempts.size(), kept.jobs, kept.attempts);
  all += record::write(snapshot.nodes) + record::write(snapshot.losses) +
         record::write(must(store.entries("")));
  all += record::write(snapshot.market.balances);
  for (const LedgerEntry& entry : must(store.ledger_of(AccountId{0}))) {
    all += compose("{} {}\n", entry.amount, entry.balance);
  }
  must(store.usage_in({}, [&](const UsageKey& key, const UsageSum& sum) {
    all += compose("{} {} {} {}\n", key.day, key.user, key.queue, sum.core_s);
  }));
  for (const JobRecord& job : must(store.list_jobs({.unfinished_only = false, .limit = -1}))) {
    const JobId id = job.job->id;
    all += record::write(*job.job) + record::write(job.status) +
           record::write(must(store.environment_of(id))) +
           record::write(must(store.attempts_from({.job = id}, -1))) + "\n";
  }
  return all;
}

}  // namespace heddle::testing
