// `heddle up`: the manager and one agent in one process.

#include "agent/agent.h"
#include "agent/cgroups/systemd_scope.h"
#include "base/text.h"
#include "daemon/daemon.h"
#include "daemon/leader.h"
#include "daemon/own_node.h"
#include "manager/log_source.h"
#include "net/http/server/server.h"
#include "os/console.h"
#include "os/identity.h"
#include "os/sockets.h"
#include "store/sqlite/sqlite_store.h"
#include "yarn/rm/serve.h"

namespace heddle {
namespace {

// Under `heddle up` every log is on this machine, whatever its node was called at the time.
class OwnLogs final : public LogSource {
 public:
  explicit OwnLogs(Agent& agent) : agent_(agent) {}

  Subscription read(const std::string& /*node*/, const LogAsk& ask, Answer answer) override {
    answer(agent_.read_logs(ask));
    return nullptr;
  }
  Subscription watch(JobId id, std::function<void()> call) override {
    return agent_.logs().watch(id, std::move(call));
  }
  void tell_attachment(const std::string& /*node*/, const AttachmentNews& news) override {
    agent_.tell_attachment(news);
  }
  Subscription pass_input(const std::string& /*node*/, const InputPiece& piece,
                          InputAnswer answer) override {
    return agent_.pass_input(piece, answer);
  }

 private:
  Agent& agent_;
};

}  // namespace

Result<int> up_command(const Options& options) {
  LiveConfig live = TRY(LiveConfig::load(options.config, Runs::kBoth));
  const DaemonConfig& config = live.settings();
  if (config.etcd) {
    return invalid("`heddle up` keeps its state in SQLite, but the config has [etcd]",
                   "run `heddle manager` and `heddle agent`, or take that table out");
  }
  if (config.local.cgroups && !options.cgroup) move_to_delegated_scope(options.arguments);
  const DaemonProcess process = TRY(become_daemon());

  // What can be refused comes first, so that a refusal leaves no cgroup behind.
  const StateFolder folder = TRY(StateFolder::claim(TRY(daemon_folder(options.dir))));
  const std::unique_ptr<Store> store = TRY(open_sqlite_store(TRY(folder.make_store())));
  const auto kerberos = TRY(open_kerberos(config, folder));
  const HttpPorts tcp = TRY(HttpPorts::open(config, "127.0.0.1", options, folder));
  const std::vector<Fd> rpc = TRY(listen_for_yarn(config.yarn, "127.0.0.1", options, folder));
  yarn::Site site{.config = config.yarn,
                  .folder = folder.containers(),
                  .key = TRY(folder.secret("yarn.key")),
                  .rpc_port = port_of(rpc.front()),
                  .http_port = tcp.api_port(),
                  .kerberos = config.kerberos,
                  .logins = kerberos,
                  .principal = kerberos ? kerberos->principal : Principal()};
  const TokenGrant grant{.token = TRY(folder.secret("token")), .user = TRY(this_user())};
  Fd local = TRY(listen_local(folder.path(), kSocketName));

  EventLoop loop;
  const auto node = TRY(OwnNode::open(loop, {.process = process,
                                             .folder = folder,
                                             .config = live,
                                             .site = site,
                                             .cgroup = options.cgroup}));
  Agent& agent = node->agent();
  Counters counters;
  const auto leader = TRY(Leader::open({.loop = loop,
                                        .config = live,
                                        .store = *store,
                                        .site = site,
                                        .folder = folder,
                                        .counters = counters,
                                        .own_node = &agent,
                                        .on_reloaded = [&] { node->reconfigure(); }}));
  Manager& manager = leader->manager();

  OwnLogs logs(agent);
  Api api = leader->make_api(logs, folder);
  api.enforcement = [&] { return agent.enforcement(); };
  api.auth.grant = grant;
  api.yarn_address = site.rpc_address();
  api.log_aggregation = node->log_aggregation();
  api.started = wall_time();
  const Subscription rpc_server =
      yarn::serve(loop, rpc, leader->clients(), api.reload, leader->log_handler());
  const Subscription local_server = serve_http(loop, std::move(local), leader->handler(api));
  const Subscription tcp_server = tcp.serve(loop, leader->handler(api));
  const NodeSpec spec = live.node();
  std::ignore =
      print(compose("ready: {} and {} on {}, state in {}, API at {}\n",
                    format_cores(spec.capacity.millicores), format_mib(spec.capacity.memory_mib),
                    printable(spec.name), printable(folder.path()), api.http_url));

  node->run(options.keep_tasks, {.on_ended =
                                     [&](AttemptId id, const Outcome& outcome) {
                                       manager.on_attempt_ended(spec.name, id, outcome);
                                     },
                                 .on_changed = [&] { manager.on_node_changed(spec.name); },
                                 .on_stopped =
                                     [&] {
                                       manager.flush();
                                       if (node->keeps_tasks() || agent.count_running() == 0) {
                                         loop.stop();
                                       }
                                     }});
  manager.flush_for_stop();
  return 0;
}

}  // namespace heddle
