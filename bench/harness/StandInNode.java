import java.security.PrivilegedExceptionAction;
import java.util.*;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.api.records.*;
import org.apache.hadoop.yarn.server.api.ResourceTracker;
import org.apache.hadoop.yarn.server.api.ServerRMProxy;
import org.apache.hadoop.yarn.server.api.protocolrecords.*;
import org.apache.hadoop.yarn.server.api.records.*;
import org.apache.hadoop.yarn.util.YarnVersionInfo;

/** Speaks as a NodeManager, and runs nothing. A container is running, or has already succeeded. */
class StandInNode {
  final NodeId id;
  final RegisterNodeManagerResponse keys;
  private final ResourceTracker manager;
  private final Map<ContainerId, ContainerState> containers = new ConcurrentHashMap<>();
  private int responseId = 0;

  StandInNode(NodeId id, int slots) throws Exception {
    PrivilegedExceptionAction<ResourceTracker> connect =
        () -> ServerRMProxy.createRMProxy(Applications.CONF, ResourceTracker.class);
    manager = logIn().doAs(connect);
    this.id = id;
    var size = Resource.newInstance(slots * Applications.SIZE.getMemorySize(), slots);
    keys =
        manager.registerNodeManager(
            RegisterNodeManagerRequest.newInstance(
                id, 8042, size, YarnVersionInfo.getVersion(), List.of(), List.of()));
    expectNormal(keys.getNodeAction(), keys.getDiagnosticsMessage());
  }

  /** Each user object gets a connection of its own, as a real node has. */
  private static UserGroupInformation logIn() throws Exception {
    if (!UserGroupInformation.isSecurityEnabled()) {
      return UserGroupInformation.createRemoteUser(System.getProperty("user.name"));
    }
    return UserGroupInformation.loginUserFromKeytabAndReturnUGI(
        Applications.CONF.get("yarn.nodemanager.principal"),
        Applications.CONF.get("yarn.nodemanager.keytab"));
  }

  void add(ContainerId container, ContainerState state) {
    containers.put(container, state);
  }

  void beat() throws Exception {
    List<ContainerStatus> statuses = new ArrayList<>();
    containers.forEach(
        (container, state) -> {
          statuses.add(ContainerStatus.newInstance(container, state, "", 0));
          if (state == ContainerState.COMPLETE) containers.remove(container);
        });
    var health = NodeHealthStatus.newInstance(true, "", System.currentTimeMillis());
    var status = NodeStatus.newInstance(id, responseId, statuses, List.of(), health, null, null, null);
    var answer =
        manager.nodeHeartbeat(
            NodeHeartbeatRequest.newInstance(
                status, keys.getContainerTokenMasterKey(), keys.getNMTokenMasterKey(), null));
    expectNormal(answer.getNodeAction(), answer.getDiagnosticsMessage());
    responseId = answer.getResponseId();
  }

  private void expectNormal(NodeAction action, String why) {
    if (action != NodeAction.NORMAL) throw new IllegalStateException(id + ": " + action + " " + why);
  }
}
