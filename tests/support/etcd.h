#pragma once

#include <csignal>
#include <memory>
#include <string>
#include <vector>

#include "core/model/etcd_settings.h"
#include "support/authority.h"
#include "support/child.h"
#include "support/scratch.h"

namespace heddle::testing {

struct EtcdOptions {
  std::size_t members = 1;
  std::string host = "127.0.0.1";  // An IPv4 address to listen on.
  Words prefix;                    // Goes before the command, such as to enter a namespace.
  Words flags;
  bool tls = false;  // On 127.0.0.1 only. Clients then need a certificate.
};

// A real etcd cluster with an empty store, on free ports.
class Etcd {
 public:
  // Returns once it serves.
  explicit Etcd(EtcdOptions options = {});

  void start(std::size_t member = 0);
  void stop(std::size_t member = 0, int signal = SIGKILL) const;
  [[nodiscard]] Child& process(std::size_t member = 0) const { return *processes_.at(member); }

  [[nodiscard]] EtcdSettings settings() const;
  // The same, as TOML, to which more keys of [etcd] can be added.
  [[nodiscard]] std::string config() const;

 private:
  void launch(std::size_t member);
  void await(std::size_t member) const;

  EtcdOptions options_;
  Scratch files_;
  std::unique_ptr<OpensslAuthority> authority_;
  Words client_urls_;
  Words peer_urls_;
  std::vector<std::unique_ptr<Child>> processes_;
};

}  // namespace heddle::testing
