#include "yarn/rest/call.h"

#include "core/lifecycle/access.h"
#include "yarn/records/ids.h"

namespace heddle::rest {

Result<JobRecord> Call::application() const {
  const std::string id = yarn::to_text(TRY(parse_application_id(names.at(0))));
  JobRecord record = TRY(yarn::find_application(cluster(), id));
  TRY(check_access(view().cluster(), reader, *record.job));
  return record;
}

bool Call::is_insider(const Job& job) const {
  return caller && check_access(view().cluster(), *caller, job);
}

Handled Call::ask_for_bytes(const char* method, const google::protobuf::MessageLite& request,
                            std::function<Handled(const Call&, const std::string&)> then) const {
  const std::string bytes = request.SerializeAsString();
  User user = reader;
  user.way = Way::kYarnRest;
  TRY(clients.handle(user, {.caller = user, .login = login, .method = method, .request = bytes},
                     [call = *this, then = std::move(then)](const yarn::RpcResult& result) {
                       if (const auto* const thrown = std::get_if<yarn::Thrown>(&result)) {
                         call.reply.error(*thrown);
                       } else if (const Handled done = then(call, std::get<std::string>(result));
                                  !done) {
                         call.reply.error(done.error());
                       }
                     }));
  return nullptr;
}

Handled Call::in_steps(std::function<Result<bool>(const Call&)> step) const {
  Subscription wanted = std::make_shared<bool>();
  TRY(clients.reads().start(
      client, {.wanted = wanted,
               .step = [call = *this, step = std::move(step)] { return step(call); },
               .on_error = [reply = reply](const Error& error) { reply.error(error); }}));
  return wanted;
}

}  // namespace heddle::rest
