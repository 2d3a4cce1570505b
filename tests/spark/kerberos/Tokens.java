import java.nio.ByteBuffer;
import java.security.PrivilegedExceptionAction;
import java.util.*;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.DataOutputBuffer;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.security.Credentials;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.security.token.Token;
import org.apache.hadoop.yarn.api.records.*;
import org.apache.hadoop.yarn.client.ClientRMProxy;
import org.apache.hadoop.yarn.client.api.YarnClient;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.util.ConverterUtils;

/**
 * Hadoop's own clients, in one JVM for all of the tests about tokens. A line of input is a login, an
 * action and its arguments, parted by tabs. The login is a token, or PRINCIPAL=KEYTAB, which =USER may
 * follow. The answer is a line: "ok" or "refused", and what it found.
 */
public class Tokens {
  static final YarnConfiguration CONF = new YarnConfiguration();

  public static void main(String[] arguments) {
    for (var input = new Scanner(System.in); input.hasNextLine(); ) {
      List<String> words = List.of(input.nextLine().split("\t", -1));
      try {
        PrivilegedExceptionAction<Object> action = () -> act(words.get(1), words.subList(2, words.size()));
        System.out.println("ok " + logIn(words.get(0).split("=")).doAs(action));
      } catch (Exception problem) {
        var causes = new StringBuilder();
        for (Throwable one = problem; one != null; one = one.getCause()) causes.append(one + " ");
        System.out.println("refused " + causes.toString().replace('\n', ' '));
      }
    }
  }

  static UserGroupInformation logIn(String[] login) throws Exception {
    if (login.length == 1) {
      var holder = UserGroupInformation.createRemoteUser("holder");
      holder.addToken(decode(login[0]));
      return holder;
    }
    var real = UserGroupInformation.loginUserFromKeytabAndReturnUGI(login[0], login[1]);
    return login.length == 2 ? real : UserGroupInformation.createProxyUser(login[2], real);
  }

  static Token<?> decode(String text) throws Exception {
    var token = new Token<>();
    token.decodeFromUrlString(text);
    return token;
  }

  static Object act(String action, List<String> given) throws Exception {
    switch (action) {
      case "renew": return decode(given.get(0)).renew(CONF);
      case "cancel":
        decode(given.get(0)).cancel(CONF);
        return "cancelled";
      case "readdress":
        Token<?> token = decode(given.get(0));
        token.setService(new Text(given.get(1)));
        return token.encodeToUrlString();
      case "hdfs-token":
      case "hdfs-look":
        try (var hdfs = FileSystem.newInstance(CONF)) {
          if (action.equals("hdfs-look")) return hdfs.exists(new Path("/"));
          return hdfs.getDelegationToken(given.get(0)).encodeToUrlString();
        }
      default:
        try (var yarn = YarnClient.createYarnClient()) {
          yarn.init(CONF);
          yarn.start();
          return callManager(yarn, action, given);
        }
    }
  }

  static Object callManager(YarnClient yarn, String action, List<String> given) throws Exception {
    switch (action) {
      case "yarn-token":
        var made = yarn.getRMDelegationToken(new Text(given.get(0)));
        return ConverterUtils.convertFromYarn(made, ClientRMProxy.getRMDelegationTokenService(CONF)).encodeToUrlString();
      case "yarn-look": return yarn.getYarnClusterMetrics().getNumNodeManagers();
      case "owner": return yarn.getApplicationReport(ApplicationId.fromString(given.get(0))).getUser();
      case "kill":
        yarn.killApplication(ApplicationId.fromString(given.get(0)));
        return "killed";
      case "submit": return submit(yarn, given);
      default: throw new IllegalArgumentException(action);
    }
  }

  /** Takes the command, whether to cancel, and the tokens. With no command, it waits for a node. */
  static ApplicationId submit(YarnClient yarn, List<String> given) throws Exception {
    var credentials = new Credentials();
    for (String text : given.subList(2, given.size())) credentials.addToken(new Text("token " + credentials.numberOfTokens()), decode(text));
    var file = new DataOutputBuffer();
    credentials.writeTokenStorageToStream(file);
    var wish = yarn.createApplication().getApplicationSubmissionContext();
    var tokens = ByteBuffer.wrap(file.getData(), 0, file.getLength());
    wish.setAMContainerSpec(ContainerLaunchContext.newInstance(Map.of(), Map.of(), List.of(given.get(0)), null, tokens, Map.of()));
    if (given.get(0).isEmpty()) wish.setNodeLabelExpression("nowhere");
    wish.setCancelTokensWhenComplete(Boolean.parseBoolean(given.get(1)));
    wish.setResource(Resource.newInstance(1024, 1));
    wish.setMaxAppAttempts(1);
    return yarn.submitApplication(wish);
  }
}
