#include "yarn/delegation/renewer_process.h"

#include <sys/socket.h>

#include <array>
#include <cstdlib>

#include "base/text.h"
#include "base/units.h"
#include "os/child_run.h"
#include "os/files.h"
#include "os/process.h"
#include "os/programs.h"
#include "yarn/delegation/renewer_class.h"
#include "yarn/node/hadoop_environment.h"

namespace heddle::yarn {
namespace {

// The class gives up on a call by itself after half of this. Hadoop's clients wait for two minutes.
constexpr Duration kRenewerSilence = std::chrono::seconds(90);
constexpr Duration kRenewerSendPause{20};
constexpr std::size_t kLongestRenewerLine = 8192;
constexpr std::string_view kRenewerOptions = "-XX:TieredStopAtLevel=1 -Xms8m -XX:-UsePerfData";

std::string_view take_first_word(std::string_view& rest) {
  const std::string_view word = rest.substr(0, rest.find(' '));
  rest.remove_prefix(std::min(word.size() + 1, rest.size()));
  return word;
}

void prepend_to_variable(const char* name, const std::string& value, std::string_view separator) {
  const std::optional<std::string> given = environment_value(name);
  const std::string whole = given ? compose("{}{}{}", value, separator, *given) : value;
  ::setenv(name, whole.c_str(), /*replace=*/1);
}

Result<> exec_renewer(const std::vector<std::string>& arguments) {
  const auto words = arguments.size() < 3 ? std::nullopt : parse_number<std::size_t>(arguments[2]);
  if (!words || *words > arguments.size() - 3) {
    return invalid("only the daemon runs this", "start a daemon");
  }
  const std::string& folder = arguments[1];
  TRY(make_folder(folder, 0700));
  TRY(make_folder(folder + "/heddle", 0700));
  TRY(replace_file(folder + "/heddle/Renewer.class", renewer_class()));

  std::vector<std::string> command(arguments.begin() + 3, arguments.end());
  command.insert(command.begin() + static_cast<std::ptrdiff_t>(*words), "heddle.Renewer");
  if (*words == 0) {
    const Result<std::string> hadoop = find_hadoop();
    if (!hadoop) {
      return invalid("the manager has no `hadoop` command",
                     "give it HADOOP_HOME, or set hadoop_command under [yarn]");
    }
    command.insert(command.begin(), *hadoop);
  }
  default_homes();
  std::string options(kRenewerOptions);
  if (const auto files = environment_value("KRB5_CONFIG")) {
    options += " -Djava.security.krb5.conf=" + files->substr(0, files->find(':'));
  }
  prepend_to_variable("HADOOP_OPTS", options, " ");
  prepend_to_variable("HADOOP_CLASSPATH", folder, ":");
  // With any of these, it would not act as the manager alone.
  for (const char* const name :
       {"HADOOP_PROXY_USER", "HADOOP_TOKEN_FILE_LOCATION", "HADOOP_TOKEN", "HADOOP_USER_NAME"}) {
    ::unsetenv(name);
  }
  ::setenv("MALLOC_ARENA_MAX", "1", /*replace=*/0);
  ::execvp(command[0].c_str(), exec_array(command).data());
  return fail(system_error(command[0], "start"));
}

}  // namespace

Error become_renewer(const std::vector<std::string>& arguments) {
  return exec_renewer(arguments).error();
}

ChoreResult parse_chore_result(std::string_view words) {
  using Kind = ChoreResult::Kind;
  const std::string_view verdict = take_first_word(words);
  if (const auto ms = parse_number<std::int64_t>(words); verdict == "done" && ms >= 0) {
    return {.kind = Kind::kDone, .expires = Time(Duration(*ms))};
  }
  if (verdict == "skipped") return {.kind = Kind::kSkipped};
  if (verdict == "unknown") {
    return {.cause =
                "neither the manager's Hadoop settings nor token_services under [kerberos] "
                "name that server, so the manager does not call it"};
  }
  return {.kind = verdict == "refused" ? Kind::kRefused : Kind::kFailed, .cause = printable(words)};
}

void RenewerProcess::ask(Chore chore, const std::string& token, ChoreDone done) {
  const std::uint64_t number = ++last_number_;
  const Result<> started = socket_ ? Result<>() : start();
  const std::string cause = started ? "it did not answer within " + format_duration(kRenewerSilence)
                                    : describe(started.error());
  waiting_[number] = {.done = std::move(done),
                      .deadline = loop_.after(started ? kRenewerSilence : Duration::zero(),
                                              [this, cause] { give_up(std::string(cause)); })};
  if (!started) return;
  unsent_ += compose("{} {} {}\n", number, chore == Chore::kRenew ? "renew" : "cancel", token);
  send();
}

Result<> RenewerProcess::start() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return fail(system_error("", "make a socket"));
  }
  Fd ours(ends[0]);
  const Fd theirs(ends[1]);
  std::vector<std::string> command{kOwnProgram, std::string(kRenewerFlag), setup_.folder,
                                   std::to_string(setup_.hadoop_command.size())};
  for (const auto& more :
       {setup_.hadoop_command, std::vector<std::string>{setup_.principal, setup_.keytab},
        setup_.services}) {
    command.insert(command.end(), more.begin(), more.end());
  }
  child_ = own_child(TRY(spawn(command, {.input = theirs.get(), .output = theirs.get()})));
  socket_ = std::move(ours);
  reading_ = loop_.on_readable(socket_.get(), [this] { receive(); });
  return {};
}

// If it has died, receive() finds that out.
void RenewerProcess::send() {
  const ssize_t sent =
      ::send(socket_.get(), unsent_.data(), unsent_.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  if (sent > 0) unsent_.erase(0, static_cast<std::size_t>(sent));
  next_send_ = unsent_.empty() ? nullptr : loop_.after(kRenewerSendPause, [this] { send(); });
}

void RenewerProcess::receive() {
  std::array<char, kLongestRenewerLine> piece{};
  const ssize_t length = ::recv(socket_.get(), piece.data(), piece.size(), MSG_DONTWAIT);
  if (length < 0 && (errno == EAGAIN || errno == EINTR)) return;
  if (length <= 0) {
    give_up(last_words_.empty() ? "it ended" : "it ended with: " + last_words_);
    return;
  }
  unread_.append(piece.data(), static_cast<std::size_t>(length));
  for (std::size_t end = unread_.find('\n'); end != std::string::npos; end = unread_.find('\n')) {
    const std::string line = unread_.substr(0, end);
    unread_.erase(0, end + 1);
    take_line(line);
  }
  if (unread_.size() > kLongestRenewerLine) unread_.clear();
}

void RenewerProcess::take_line(std::string_view line) {
  std::string_view rest = line;
  if (take_first_word(rest) != "answer") {
    if (!trim(line).empty()) last_words_ = printable(trim(line));
    return;
  }
  const auto entry =
      waiting_.extract(parse_number<std::uint64_t>(take_first_word(rest)).value_or(0));
  last_words_.clear();
  if (!entry.empty()) entry.mapped().done(parse_chore_result(rest));
}

void RenewerProcess::give_up(const std::string& cause) {
  const ChoreResult result{.cause = "the manager's Java process for renewals failed, as " + cause};
  reading_.reset();
  next_send_.reset();
  child_.reset();
  socket_.close();
  unsent_.clear();
  unread_.clear();
  last_words_.clear();
  for (const auto& [number, waiting] : std::exchange(waiting_, {})) waiting.done(result);
}

}  // namespace heddle::yarn
