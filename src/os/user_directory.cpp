#include "os/user_directory.h"

#include <utility>

#include "base/text.h"
#include "os/identity.h"

namespace heddle {
namespace {

// So long may a change of an account go unnoticed.
constexpr Duration kAnswerLifetime = std::chrono::seconds(2);
// Work that waits for one answer may still need the others that it has had.
constexpr Duration kAnswersKeptFor = std::chrono::minutes(1);

}  // namespace

Result<User> UserDirectory::find(const std::string& name) {
  return answer_to("name " + name, [name] { return look_up_user(name); });
}

Result<User> UserDirectory::find(std::uint32_t uid) {
  return answer_to(compose("uid {}", uid), [uid]() -> Result<User> {
    Result<User> user = look_up_user(uid);
    if (user || user.error().code == ErrorCode::kUnavailable) return user;
    return User{.uid = uid};
  });
}

Result<User> UserDirectory::with_names(const User& ids) {
  std::string question = compose("ids {} {}", ids.uid, ids.gid);
  for (const std::uint32_t group : ids.groups) question += compose(" {}", group);
  return answer_to(question, [ids] { return heddle::with_names(ids); });
}

Subscription UserDirectory::attempt(Duration since, const std::function<void()>& work,
                                    std::function<void()> try_again) {
  work_since_ = since;
  work();
  work_since_.reset();
  const std::optional<std::string> missed = std::exchange(missed_, std::nullopt);
  return missed ? waiting_.add(*missed, std::move(try_again)) : nullptr;
}

Error UserDirectory::silence() {
  return {
      .code = ErrorCode::kUnavailable,
      .cause = "the user database of the daemon's machine does not answer",
      .remedy = "try again; if it lasts, see whether `id` works there, and look at LDAP or SSSD"};
}

Result<User> UserDirectory::answer_to(const std::string& question,
                                      std::function<Result<User>()> look_up) {
  const auto known = answers_.find(question);
  if (known != answers_.end() &&
      known->second.came + kAnswerLifetime > work_since_.value_or(loop_.uptime())) {
    return known->second.user;
  }
  if (work_since_) missed_ = question;
  pool_.start(question, [this, question, look_up = std::move(look_up)]() -> BlockingPool::Report {
    return [this, question, user = look_up()] { keep(question, user); };
  });
  return fail(silence());
}

void UserDirectory::keep(const std::string& question, Result<User> user) {
  const Duration now = loop_.uptime();
  if (now - tidied_ > kAnswersKeptFor) {
    tidied_ = now;
    std::erase_if(answers_,
                  [&](const auto& entry) { return now - entry.second.came > kAnswersKeptFor; });
  }
  answers_.insert_or_assign(question, Answer{.user = std::move(user), .came = now});
  waiting_.tell(question);
}

}  // namespace heddle
