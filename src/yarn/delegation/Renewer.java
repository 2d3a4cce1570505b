package heddle;

import java.io.BufferedReader;
import java.io.FileOutputStream;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.UndeclaredThrowableException;
import java.net.InetSocketAddress;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.security.PrivilegedExceptionAction;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashSet;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/**
 * Renews and cancels tokens for heddle's manager, through the renewers on Hadoop's classpath.
 *
 * <p>Its arguments are the manager's principal, its keytab, and further services that it may call.
 * renewer_process.h describes the lines that it reads and writes. It calls Hadoop by reflection, so
 * heddle builds without Hadoop's jars. It must compile to one class file, so it has no nested
 * classes.
 */
public final class Renewer {
  private static final String HADOOP = "org.apache.hadoop.";
  private static final String USERS = "security.UserGroupInformation";
  private static final int LONGEST_CALL_S = 45;
  private static final int NAME_NODE_PORT = 8020;
  private static final String ADDRESS_KEYS =
      "dfs\\.namenode\\.(rpc|https?)-address(\\..+)?|mapreduce\\.jobhistory\\.address"
          + "|yarn\\.timeline-service\\.webapp(\\.https)?\\.address";
  private static final String FILE_SYSTEM_KEYS = "fs\\.defaultFS|fs\\.viewfs\\.mounttable\\..+";

  private final String principal;
  private final String keytab;
  private final Object settings;
  /** What a token's service may be. Its submitter chooses that, and it names the host to call. */
  private final Set<String> services = new HashSet<>();
  /** Likewise, but a token may also have the IP address in the host's place. */
  private final Set<String> addresses = new HashSet<>();

  private final ExecutorService threads = Executors.newCachedThreadPool();
  private Object user;

  private Renewer(String[] arguments) throws Exception {
    principal = arguments[0];
    keytab = arguments[1];
    Class<?> configuration = hadoop("conf.Configuration");
    for (String part : new String[] {"hdfs", "yarn", "mapred"}) {
      call(configuration, "addDefaultResource", part + "-site.xml");
    }
    settings = configuration.getConstructor().newInstance();
    call(settings, "set", "hadoop.security.authentication", "kerberos");
    for (String service : Arrays.copyOfRange(arguments, 2, arguments.length)) {
      (service.matches("[^:/]+:\\d+") ? addresses : services).add(service);
    }
    learnServices();
  }

  public static void main(String[] arguments) {
    PrintStream answers = System.out;
    try {
      // What libraries print may quote a token.
      PrintStream nowhere = new PrintStream(new FileOutputStream("/dev/null"));
      System.setOut(nowhere);
      System.setErr(nowhere);
      new Renewer(arguments).serve(answers);
    } catch (Throwable failure) {
      answers.println(describe(failure));
    }
    answers.flush();
    Runtime.getRuntime().halt(0);
  }

  private void learnServices() throws Exception {
    Collection<?> nameServices =
        (Collection<?>) call(settings, "getTrimmedStringCollection", "dfs.nameservices");
    for (Object name : nameServices) {
      for (String scheme : new String[] {"hdfs", "webhdfs", "swebhdfs"}) {
        services.add("ha-" + scheme + ":" + name);
      }
    }
    for (Object setting : (Iterable<?>) settings) {
      String key = (String) ((Map.Entry<?, ?>) setting).getKey();
      if (key.equals("hadoop.security.key.provider.path")) services.add(setting(key));
      if (key.matches(ADDRESS_KEYS)) addresses.add(setting(key));
      if (key.matches(FILE_SYSTEM_KEYS) && setting(key).matches("hdfs://[\\w.:-]+(/.*)?")) {
        String authority = setting(key).split("/")[2];
        if (!nameServices.contains(authority)) addresses.add(authority);
      }
    }
    services.remove("");
  }

  private String setting(String key) throws Exception {
    return (String) call(settings, "getTrimmed", key, "");
  }

  private boolean isKnown(String service) {
    if (services.contains(service)) return true;
    for (String written : addresses) {
      try {
        URI uri = URI.create("any://" + written);
        int port = uri.getPort() < 0 ? NAME_NODE_PORT : uri.getPort();
        if (!service.endsWith(":" + port)) continue;
        InetSocketAddress address = new InetSocketAddress(uri.getHost(), port);
        // Hadoop's defaults name 0.0.0.0, where any user of this machine could listen.
        if (address.isUnresolved() || address.getAddress().isAnyLocalAddress()) continue;
        if (service.equals(address.getAddress().getHostAddress() + ":" + port)
            || service.equals(uri.getHost().toLowerCase(Locale.ROOT) + ":" + port)) {
          return true;
        }
      } catch (IllegalArgumentException notAnAddress) {
        continue;
      }
    }
    return false;
  }

  private void serve(PrintStream answers) throws Exception {
    BufferedReader requests =
        new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line = requests.readLine(); line != null; line = requests.readLine()) {
      String[] words = line.split(" ");
      Future<String> work = threads.submit(() -> carryOut(words[1], words[2]));
      threads.execute(
          () -> {
            byte[] answer =
                ("answer " + words[0] + " " + await(work) + "\n").getBytes(StandardCharsets.UTF_8);
            answers.write(answer, 0, answer.length);
            answers.flush();
          });
    }
  }

  private static String await(Future<String> work) {
    try {
      return work.get(LONGEST_CALL_S, TimeUnit.SECONDS);
    } catch (TimeoutException | InterruptedException late) {
      work.cancel(true);
      return "failed its server or the KDC did not answer within " + LONGEST_CALL_S + " s";
    } catch (ExecutionException failure) {
      return (isFinal(failure) ? "refused " : "failed ") + describe(failure);
    }
  }

  private String carryOut(String chore, String text) throws Exception {
    Object token = hadoop("security.token.Token").getConstructor().newInstance();
    call(token, "decodeFromUrlString", text);
    if (!(Boolean) call(token, "isManaged") || lacksRenewer(token)) return "skipped";
    if (!isKnown(call(token, "getService").toString())) return "unknown";
    PrivilegedExceptionAction<Object> action = () -> call(token, chore, settings);
    Object expires = call(logIn(), "doAs", action);
    return "done " + (expires == null ? 0 : expires);
  }

  private static boolean lacksRenewer(Object token) throws Exception {
    Object identifier = call(token, "decodeIdentifier");
    return hadoop("security.token.delegation.AbstractDelegationTokenIdentifier")
            .isInstance(identifier)
        && call(identifier, "getRenewer").toString().isEmpty();
  }

  private synchronized Object logIn() throws Exception {
    if (user == null) {
      call(hadoop(USERS), "setConfiguration", settings);
      call(hadoop(USERS), "loginUserFromKeytab", principal, keytab);
      user = call(hadoop(USERS), "getLoginUser");
    }
    call(user, "checkTGTAndReloginFromKeytab");
    return user;
  }

  private static boolean isFinal(Throwable failure) {
    for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
      if (cause.toString().contains("SecretManager$InvalidToken")) return true;
    }
    return false;
  }

  /** On one line, and without any token that a URL in it has. */
  private static String describe(Throwable failure) {
    Throwable cause = failure;
    while (cause.getCause() != null
        && (cause instanceof ExecutionException
            || cause instanceof InvocationTargetException
            || cause instanceof UndeclaredThrowableException)) {
      cause = cause.getCause();
    }
    String line = cause.toString().split("\n")[0].replaceAll("[\\w%=+-]{60,}", "...");
    return line.substring(0, Math.min(line.length(), 1000));
  }

  private static Class<?> hadoop(String name) throws ClassNotFoundException {
    return Class.forName(HADOOP + name);
  }

  /** Calls the public method that takes these arguments. For a static one, pass its class. */
  private static Object call(Object target, String name, Object... arguments) throws Exception {
    Class<?> type = target instanceof Class ? (Class<?>) target : target.getClass();
    for (Method method : type.getMethods()) {
      Class<?>[] wanted = method.getParameterTypes();
      boolean fits = method.getName().equals(name) && wanted.length == arguments.length;
      for (int i = 0; fits && i < wanted.length; i++) fits = wanted[i].isInstance(arguments[i]);
      if (fits) return method.invoke(target, arguments);
    }
    throw new NoSuchMethodException(type.getName() + "." + name);
  }
}
