import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.Reader;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardWatchEventKinds;
import java.nio.file.WatchKey;
import java.nio.file.WatchService;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Hosts YARN's auxiliary services for one of heddle's nodes, as a NodeManager's AuxServices does.
 *
 * <p>It runs in the folder that sidecar_files.h describes, and talks to the daemon only through
 * the files there, so that either may restart without the other. Its arguments are the node's local
 * dirs. It calls Hadoop by reflection, so heddle builds without Hadoop's jars and runs with any
 * release of them. It must compile to one class file, so it has no nested classes.
 */
public final class Sidecar {
  private static final String API = "org.apache.hadoop.yarn.server.api.";
  private static final String AUTHENTICATION = "hadoop.security.authentication";
  private static final String OVER = ".over";

  private final String[] localDirs;
  private final Map<String, Object> services = new HashMap<>();
  /** What each file in applications/ held when its service was last told of it. */
  private final Map<String, byte[]> told = new HashMap<>();
  /** The files of ended applications that the services have been told of. */
  private final Set<Path> stopped = new HashSet<>();
  /** The uid of each application's user. The services' threads read it. */
  private final Map<String, String> uids = new ConcurrentHashMap<>();

  private Sidecar(String[] localDirs) {
    this.localDirs = localDirs;
  }

  public static void main(String[] localDirs) {
    try {
      new Sidecar(localDirs).run();
    } catch (Throwable failure) {
      failure.printStackTrace();
      // The daemon gives the last line as the reason.
      Throwable cause = failure;
      while (cause.getCause() != null) cause = cause.getCause();
      System.err.println(cause.toString().replace('\n', ' '));
    }
    Runtime.getRuntime().halt(1);
  }

  private void run() throws Exception {
    StringBuilder metadata = new StringBuilder();
    for (Path file : list(Paths.get("services"))) {
      String name = file.getFileName().toString();
      ByteBuffer own = (ByteBuffer) call(start(name, file), "getMetaData");
      byte[] bytes = new byte[own == null ? 0 : own.remaining()];
      if (own != null) own.duplicate().get(bytes);
      metadata.append(name + " " + Base64.getEncoder().encodeToString(bytes) + "\n");
    }

    Path applications = Paths.get("applications");
    WatchService watcher = applications.getFileSystem().newWatchService();
    WatchKey changes = applications.register(watcher, StandardWatchEventKinds.ENTRY_CREATE);
    catchUp(applications);
    Path draft = Files.write(Paths.get("ready.new"), metadata.toString().getBytes("UTF-8"));
    Files.move(draft, Paths.get("ready"), StandardCopyOption.ATOMIC_MOVE);
    // This ends when the folder is removed.
    while (changes.reset()) {
      watcher.take().pollEvents();
      catchUp(applications);
    }
  }

  private Object start(String name, Path file) throws Exception {
    Properties settings = new Properties();
    try (Reader text = Files.newBufferedReader(file)) {
      settings.load(text);
    }
    Object conf = make("org.apache.hadoop.yarn.conf.YarnConfiguration");
    conf.getClass().getMethod("addResource", String.class).invoke(conf, "mapred-site.xml");
    for (String key : settings.stringPropertyNames()) {
      call(conf, "set", key, settings.getProperty(key));
    }

    if ("kerberos".equalsIgnoreCase((String) call(conf, "getTrimmed", AUTHENTICATION))) {
      fitToKerberos(conf);
    }

    String className = settings.getProperty("yarn.nodemanager.aux-services." + name + ".class");
    String classpath = System.getProperty("classpath." + name);
    ClassLoader loader = Sidecar.class.getClassLoader();
    if (classpath != null) {
      loader =
          (ClassLoader)
              Class.forName("org.apache.hadoop.util.ApplicationClassLoader")
                  .getConstructor(String.class, ClassLoader.class, List.class)
                  .newInstance(classpath, loader, null);
      call(conf, "setClassLoader", loader);
    }
    Thread.currentThread().setContextClassLoader(loader);
    Object service = Class.forName(className, true, loader).getConstructor().newInstance();
    services.put(name, service);

    Class<?> finder = Class.forName(API + "AuxiliaryLocalPathHandler");
    Object handler =
        Proxy.newProxyInstance(
            finder.getClassLoader(),
            new Class<?>[] {finder},
            (self, method, arguments) -> answer(method.getName(), (String) arguments[0]));
    call(service, "setAuxiliaryLocalPathHandler", handler);
    // MapReduce's and Tez's handlers would store only what catchUp() tells them again.
    if (!className.endsWith(".ShuffleHandler")) {
      Path recovery = Files.createDirectories(Paths.get("recovery", name).toAbsolutePath());
      call(service, "setRecoveryPath", hadoopPath(recovery));
    }
    call(service, "init", conf);
    call(service, "start");
    return service;
  }

  private static void fitToKerberos(Object conf) throws Exception {
    call(conf, "setIfUnset", "spark.authenticate", "true");
    if (Boolean.getBoolean("heddle.unguarded")) return;
    // The services log in nowhere, and know callers by their applications' secrets. In secure mode
    // they would only check a file's owner against links, which takes Hadoop's native library.
    call(conf, "set", AUTHENTICATION, "simple");
    Class.forName("org.apache.hadoop.security.UserGroupInformation")
        .getMethod("setConfiguration", Class.forName("org.apache.hadoop.conf.Configuration"))
        .invoke(null, conf);
  }

  /** Tells the services of the applications that have come or gone. */
  private void catchUp(Path applications) throws IOException {
    List<Path> files = list(applications);
    stopped.retainAll(new HashSet<>(files));
    for (Path file : files) {
      String[] parts = file.getFileName().toString().split("\\.");
      boolean isOver = file.toString().endsWith(OVER);
      if (parts.length != (isOver ? 3 : 2)) continue; // The daemon is still writing it.
      if (isOver && !stopped.add(file)) continue;
      Object service = services.get(parts[1]);
      try {
        if (service != null && isOver) stop(service, parts[0], parts[1]);
        if (service != null && !isOver) initialize(service, parts[0], file);
      } catch (NoSuchFileException over) {
        continue;
      } catch (Exception failure) {
        failure.printStackTrace(); // One application's bad data must not stop the others.
      }
    }
  }

  private void initialize(Object service, String application, Path file) throws Exception {
    byte[] content = Files.readAllBytes(file);
    if (Arrays.equals(content, told.put(file.getFileName().toString(), content))) return;
    String[] lines = new String(content, StandardCharsets.UTF_8).split("\n", -1);
    uids.put(application, lines[0]);
    ByteBuffer data = ByteBuffer.wrap(Base64.getDecoder().decode(lines[2]));
    Object context = make(API + "ApplicationInitializationContext", lines[1], id(application), data);
    Thread.currentThread().setContextClassLoader(service.getClass().getClassLoader());
    call(service, "initializeApplication", context);
  }

  private void stop(Object service, String application, String name) throws Exception {
    told.remove(application + "." + name);
    uids.remove(application);
    Thread.currentThread().setContextClassLoader(service.getClass().getClassLoader());
    call(service, "stopApplication", make(API + "ApplicationTerminationContext", id(application)));
  }

  /** Answers the AuxiliaryLocalPathHandler's calls. */
  private Object answer(String method, String path) throws Exception {
    if (method.equals("getAllLocalPathsForRead")) return find(path);
    if (!method.equals("getLocalPathForRead")) throw new IOException("services may only read");
    List<Object> found = find(path);
    if (found.isEmpty()) throw new FileNotFoundException(path + " is in none of the local dirs");
    return found.get(0);
  }

  /**
   * Maps a NodeManager's usercache/USER/appcache/APPLICATION/REST to heddle's folders. REST is
   * partly a client's text, and must not lead out of the application's folder.
   */
  private List<Object> find(String path) throws Exception {
    List<Object> found = new ArrayList<>();
    String[] steps = path.split("/+", 5);
    String uid = steps.length == 5 ? uids.get(steps[3]) : null;
    if (uid == null || Arrays.asList(path.split("/")).contains("..")) return found;
    for (String localDir : localDirs) {
      Path file = Paths.get(localDir, uid, "applications", steps[3], steps[4]);
      if (file.toFile().exists()) found.add(hadoopPath(file));
    }
    return found;
  }

  private static List<Path> list(Path folder) throws IOException {
    List<Path> files = new ArrayList<>();
    try (DirectoryStream<Path> entries = Files.newDirectoryStream(folder)) {
      entries.forEach(files::add);
    }
    return files;
  }

  private static Object id(String application) throws Exception {
    return Class.forName("org.apache.hadoop.yarn.api.records.ApplicationId")
        .getMethod("fromString", String.class)
        .invoke(null, application);
  }

  private static Object hadoopPath(Path path) throws Exception {
    return Class.forName("org.apache.hadoop.fs.Path")
        .getConstructor(String.class)
        .newInstance(path.toString());
  }

  /** Uses the one constructor that takes so many arguments. */
  private static Object make(String className, Object... arguments) throws Exception {
    return Arrays.stream(Class.forName(className).getConstructors())
        .filter(constructor -> constructor.getParameterCount() == arguments.length)
        .findFirst()
        .orElseThrow(() -> new NoSuchMethodException(className))
        .newInstance(arguments);
  }

  /** Calls the one method of that name that takes so many arguments. */
  private static Object call(Object target, String name, Object... arguments) throws Exception {
    for (Method method : target.getClass().getMethods()) {
      if (method.getName().equals(name) && method.getParameterCount() == arguments.length) {
        return method.invoke(target, arguments);
      }
    }
    throw new NoSuchMethodException(target.getClass().getName() + "." + name);
  }
}
