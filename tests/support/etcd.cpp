#include "support/etcd.h"

#include "base/text.h"
#include "os/sockets.h"

namespace heddle::testing {

Etcd::Etcd(EtcdOptions options) : options_(std::move(options)), processes_(options_.members) {
  if (options_.tls) {
    authority_ = std::make_unique<OpensslAuthority>();
    authority_->issue("etcd");
    authority_->issue("heddle");
  }
  std::vector<Fd> taken;  // Held until all are chosen, so that they differ.
  const auto make_url = [&](std::string_view scheme) {
    taken.push_back(must(listen_loopback(0)));
    return compose("{}://{}:{}", scheme, options_.host, port_of(taken.back()));
  };
  for (std::size_t member = 0; member < options_.members; ++member) {
    client_urls_.push_back(make_url(options_.tls ? "https" : "http"));
    peer_urls_.push_back(make_url("http"));
  }
  taken.clear();
  for (std::size_t member = 0; member < options_.members; ++member) launch(member);
  for (std::size_t member = 0; member < options_.members; ++member) await(member);
}

void Etcd::start(std::size_t member) {
  launch(member);
  await(member);
}

void Etcd::stop(std::size_t member, int signal) const {
  process(member).signal(signal);
  process(member).wait();
}

EtcdSettings Etcd::settings() const {
  EtcdSettings settings{.endpoints = client_urls_};
  if (authority_) {
    settings.ca_file = authority_->files / "ca.crt";
    settings.cert_file = authority_->files / "heddle.crt";
    settings.key_file = authority_->files / "heddle.key";
  }
  return settings;
}

std::string Etcd::config() const {
  const EtcdSettings etcd = settings();
  std::string toml = compose("[etcd]\nendpoints = ['{}']\n", join(etcd.endpoints, "', '"));
  if (authority_) {
    toml += compose("ca_file = '{}'\ncert_file = '{}'\nkey_file = '{}'\n", etcd.ca_file,
                    etcd.cert_file, etcd.key_file);
  }
  return toml;
}

void Etcd::launch(std::size_t member) {
  Words peers;
  peers.reserve(peer_urls_.size());
  for (const std::string& url : peer_urls_) peers.push_back(compose("m{}={}", peers.size(), url));
  const std::string name = compose("m{}", member);
  Words command = options_.prefix;
  command.insert(command.end(), {"etcd", "--name=" + name, "--data-dir=" + (files_ / name),
                                 "--listen-client-urls=" + client_urls_.at(member),
                                 "--advertise-client-urls=" + client_urls_.at(member),
                                 "--listen-peer-urls=" + peer_urls_.at(member),
                                 "--initial-advertise-peer-urls=" + peer_urls_.at(member),
                                 "--initial-cluster=" + join(peers, ",")});
  if (authority_) {
    const Scratch& keys = authority_->files;
    command.insert(command.end(),
                   {"--client-cert-auth", "--trusted-ca-file=" + (keys / "ca.crt"),
                    "--cert-file=" + (keys / "etcd.crt"), "--key-file=" + (keys / "etcd.key")});
  }
  command.insert(command.end(), options_.flags.begin(), options_.flags.end());
  processes_.at(member) =
      std::make_unique<Child>(command, ChildOptions{.env = {{"no_proxy", "*"}, {"NO_PROXY", "*"}}});
}

void Etcd::await(std::size_t member) const {
  const Child& etcd = process(member);
  const auto is_ready = [&] {
    return etcd.err().find("ready to serve client requests") != std::string::npos;
  };
  eventually([&] { return is_ready() || etcd.has_ended(); });
  if (!is_ready()) throw std::runtime_error("etcd did not start: " + etcd.err());
}

}  // namespace heddle::testing
