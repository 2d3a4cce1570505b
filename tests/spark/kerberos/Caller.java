import java.net.InetSocketAddress;
import java.security.PrivilegedExceptionAction;
import java.util.*;
import java.util.function.Predicate;
import org.apache.hadoop.ipc.RPC;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.api.*;
import org.apache.hadoop.yarn.api.protocolrecords.*;
import org.apache.hadoop.yarn.api.records.*;
import org.apache.hadoop.yarn.client.ClientRMProxy;
import org.apache.hadoop.yarn.client.NMProxy;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.ipc.YarnRPC;
import org.apache.hadoop.yarn.security.client.*;
import org.apache.hadoop.yarn.server.api.*;
import org.apache.hadoop.yarn.server.api.protocolrecords.*;
import org.apache.hadoop.yarn.util.*;

/**
 * Hadoop's own client, which spares the tests a JVM for each call. A line of input is an action, then
 * NAME=VALUE words, parted by tabs. Names with a dot are Hadoop's settings. Each action has
 * connections of its own, and gets a line in answer: "ok" or "refused", and what it found.
 */
public class Caller {
  static final Resource SIZE = Resource.newInstance(64, 1);

  static ApplicationId application;
  static UserGroupInformation master;
  static byte[] clientKey;
  static int responseId;

  final Map<String, String> given = new HashMap<>();
  final YarnConfiguration conf = new YarnConfiguration();
  final List<Object> proxies = new ArrayList<>();

  public static void main(String[] arguments) {
    for (var input = new Scanner(System.in); input.hasNextLine(); ) {
      String[] words = input.nextLine().split("\t");
      var caller = new Caller(Arrays.asList(words).subList(1, words.length));
      try {
        PrivilegedExceptionAction<Object> action = () -> caller.act(words[0]);
        System.out.println("ok " + caller.user().doAs(action));
      } catch (Exception problem) {
        var causes = new StringBuilder();
        for (Throwable one = problem; one != null; one = one.getCause()) causes.append(one + " ");
        System.out.println("refused " + causes.toString().replace('\n', ' '));
      }
      caller.proxies.forEach(RPC::stopProxy);
    }
  }

  Caller(List<String> words) {
    for (String word : words) given.put(word.split("=", 2)[0], word.split("=", 2)[1]);
    // By default it tries a login that has failed again for 15 minutes.
    conf.set(YarnConfiguration.RESOURCEMANAGER_CONNECT_MAX_WAIT_MS, "0");
    given.forEach(conf::set);
  }

  UserGroupInformation user() throws Exception {
    if (given.containsKey("master")) return master;
    if (!given.containsKey("principal")) return UserGroupInformation.createRemoteUser("root");
    var real =
        UserGroupInformation.loginUserFromKeytabAndReturnUGI(given.get("principal"), given.get("keytab"));
    return given.containsKey("acts_for") ? UserGroupInformation.createProxyUser(given.get("acts_for"), real) : real;
  }

  <T> T kept(T proxy) {
    proxies.add(proxy);
    return proxy;
  }

  <T> T connect(Class<T> protocol) throws Exception {
    return kept(ClientRMProxy.createRMProxy(conf, protocol));
  }

  Object act(String action) throws Exception {
    switch (action) {
      case "count":
        var metrics = connect(ApplicationClientProtocol.class).getClusterMetrics(GetClusterMetricsRequest.newInstance());
        return metrics.getClusterMetrics().getNumNodeManagers();
      case "submit": return submit();
      case "register": return register();
      case "work": return work();
      case "client": return checkClientToken();
      case "node": return joinAndLeave();
      case "refresh":
        connect(ResourceManagerAdministrationProtocol.class).refreshQueues(RefreshQueuesRequest.newInstance());
        return "refreshed";
      default: throw new IllegalArgumentException(action);
    }
  }

  static ContainerLaunchContext launch(String command, int ballast) {
    String half = "x".repeat(ballast / 2);
    return ContainerLaunchContext.newInstance(Map.of(), Map.of("A", half, "B", half), List.of(command), Map.of(), null, Map.of());
  }

  ApplicationReport report(ApplicationClientProtocol manager) throws Exception {
    return manager.getApplicationReport(GetApplicationReportRequest.newInstance(application)).getApplicationReport();
  }

  /** Without a command, the master is this JVM. Gives the owner. */
  String submit() throws Exception {
    var manager = connect(ApplicationClientProtocol.class);
    var wish = Records.newRecord(ApplicationSubmissionContext.class);
    application = manager.getNewApplication(GetNewApplicationRequest.newInstance()).getApplicationId();
    wish.setApplicationId(application);
    wish.setApplicationType(given.getOrDefault("type", "TEST"));
    wish.setResource(SIZE);
    wish.setMaxAppAttempts(1);
    wish.setUnmanagedAM(!given.containsKey("command"));
    // The long call is wrapped whole, though it is far over the size that was agreed on.
    wish.setAMContainerSpec(launch(given.getOrDefault("command", ""), wish.getUnmanagedAM() ? 200_000 : 0));
    manager.submitApplication(SubmitApplicationRequest.newInstance(wish));
    var report = report(manager);
    if (wish.getUnmanagedAM()) {
      while (report.getAMRMToken() == null) report = report(manager);
      master = UserGroupInformation.createRemoteUser("master");
      master.addToken(ConverterUtils.convertFromYarn(report.getAMRMToken(), ClientRMProxy.getAMRMTokenService(conf)));
    }
    return report.getUser();
  }

  String register() throws Exception {
    var request = RegisterApplicationMasterRequest.newInstance("", -1, "");
    var answer = connect(ApplicationMasterProtocol.class).registerApplicationMaster(request);
    clientKey = answer.getClientToAMTokenMasterKey().array();
    responseId = 0;
    return answer.getQueue();
  }

  AllocateResponse allocate(int wanted) throws Exception {
    var asks = List.of(ResourceRequest.newInstance(Priority.newInstance(1), ResourceRequest.ANY, SIZE, wanted));
    var request = AllocateRequest.newInstance(responseId, 0, wanted == 0 ? List.of() : asks, List.of(), null);
    var answer = connect(ApplicationMasterProtocol.class).allocate(request);
    responseId = answer.getResponseId();
    return answer;
  }

  AllocateResponse allocateUntil(AllocateResponse first, Predicate<AllocateResponse> holds) throws Exception {
    var answer = first;
    for (int tries = 0; !holds.test(answer); tries++) {
      if (tries == 3000) throw new IllegalStateException("the condition never held");
      Thread.sleep(20);
      answer = allocate(0);
    }
    return answer;
  }

  /** Runs the command in a container, and gives its exit status. */
  int work() throws Exception {
    var answer = allocateUntil(allocate(1), told -> !told.getAllocatedContainers().isEmpty());
    Container container = answer.getAllocatedContainers().get(0);
    var address = new InetSocketAddress(container.getNodeId().getHost(), container.getNodeId().getPort());
    var starter = UserGroupInformation.createRemoteUser(container.getId().getApplicationAttemptId().toString());
    starter.addToken(ConverterUtils.convertFromYarn(answer.getNMTokens().get(0).getToken(), address));
    var start = StartContainerRequest.newInstance(launch(given.get("command"), 0), container.getContainerToken());
    kept(NMProxy.createNMProxy(conf, ContainerManagementProtocol.class, starter, YarnRPC.create(conf), address))
        .startContainers(StartContainersRequest.newInstance(List.of(start)));
    answer = allocateUntil(answer, told -> !told.getCompletedContainersStatuses().isEmpty());
    return answer.getCompletedContainersStatuses().get(0).getExitStatus();
  }

  /** As a master checks it. Gives whom the token names. */
  String checkClientToken() throws Exception {
    var report = report(connect(ApplicationClientProtocol.class));
    org.apache.hadoop.security.token.Token<ClientToAMTokenIdentifier> token =
        ConverterUtils.convertFromYarn(report.getClientToAMToken(), (InetSocketAddress) null);
    var checker = new ClientToAMTokenSecretManager(report.getCurrentApplicationAttemptId(), clientKey);
    var identifier = token.decodeIdentifier();
    return Arrays.equals(checker.retrievePassword(identifier), token.getPassword()) ? identifier.getClientName() : "nobody";
  }

  Object joinAndLeave() throws Exception {
    var tracker = kept(ServerRMProxy.createRMProxy(conf, ResourceTracker.class));
    var id = NodeId.newInstance("127.0.0.1", 1);
    var answer =
        tracker.registerNodeManager(
            RegisterNodeManagerRequest.newInstance(id, 2, SIZE, YarnVersionInfo.getVersion(), List.of(), List.of()));
    tracker.unRegisterNodeManager(UnRegisterNodeManagerRequest.newInstance(id));
    return answer.getNodeAction();
  }
}
