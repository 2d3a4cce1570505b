#pragma once

#include <memory>
#include <string>

#include "store/etcd/election.h"
#include "store/etcd/etcd_log.h"
#include "support/etcd.h"
#include "support/unit/unit_test.h"

namespace heddle::testing {

// One manager's time in the lead.
struct Term {
  std::unique_ptr<Election> election;
  std::unique_ptr<Store> store;
};

class EtcdFixture : public ::testing::Test {
 protected:
  explicit EtcdFixture(EtcdOptions options = {});

  // Each waits for the lead.
  [[nodiscard]] Term lead() const;
  [[nodiscard]] Term take_over(std::unique_ptr<Election> election) const;
  [[nodiscard]] std::unique_ptr<etcd::Campaign> lead_by_hand() const;

  // By names below the prefix.
  [[nodiscard]] std::map<std::string, std::string> keys_in(const std::string& folder) const;
  void put_key(const std::string& name, const std::string& value) const;
  void remove_key(const std::string& name) const;

  Etcd server;
  EtcdSettings settings;  // With a lease that outlasts any stall of a busy machine.
  std::unique_ptr<etcd::Client> client;
  Scratch scratch;
};

// A new job with so many attempts, which are running unless it has ended.
Batch job_with_attempts(std::uint64_t number, std::uint64_t attempts = 0,
                        std::optional<Time> ended = {});
// Text that hardly compresses.
std::string noise(std::size_t bytes);
// All that can be read from it.
std::string contents_of(Store& store);

}  // namespace heddle::testing
