#include "daemon/kerberos_errands.h"

#include <unistd.h>

#include <nlohmann/json.hpp>

#include "auth/kerberos/checkup.h"
#include "auth/kerberos/gss.h"
#include "base/base64.h"
#include "base/text.h"
#include "client/dial.h"
#include "codec/fields.h"
#include "config/from_yarn/importer.h"
#include "os/console.h"

namespace heddle {
namespace {

constexpr Duration kLoginDialLimit = std::chrono::seconds(5);
constexpr Duration kLoginPatience = std::chrono::seconds(30);

Result<int> print_outcome(const Result<Json>& outcome) {
  return print(write_json(outcome ? *outcome : Json{{"error", error_to_json(outcome.error())}}));
}

Result<Json> open_sealed_answer(GssContext& context, const Json& answer) {
  std::string proof;
  std::string sealed;
  Fields fields(answer);
  fields.read("proof", proof, as_bytes);
  fields.read("sealed", sealed, as_bytes);
  TRY(fields.finish());
  TRY(context.step(from_base64(proof).value_or("")));
  if (!context.is_established()) {
    return unauthenticated("the server has not proved who it is", "check the address");
  }
  return parse_json(
      TRY(context.unwrap(from_base64(sealed).value_or(""), /*must_be_encrypted=*/true)));
}

// Nothing vouches for the manager's certificate yet. So Kerberos proves the server and seals the
// token, which names the cluster's authority.
Result<Json> log_in_by_ticket(const std::string& addresses) {
  const std::vector<Address> managers = TRY(parse_managers(addresses));
  const auto connection = TRY(dial(managers, TRY(tls::trustless_context()), "", kLoginDialLimit));
  GssContext context(
      GssInitiator{.server = parse_address(connection->host()).value_or(Address()).host,
                   .is_spnego = true,
                   .only_identifies = true});
  const Json body{{"ticket", to_base64(TRY(context.step("")))}};
  TRY(connection->send("POST", kLoginPath, write_json(body)));
  const std::optional<HttpResponse> response = TRY(connection->receive(kLoginPatience));
  if (!response) return unavailable(connection->host() + " does not answer", "try again");
  const Json answer = TRY(parse_json(response->body));
  if (response->status == 401) {
    return invalid("this cluster does not use Kerberos", "log in with a token, by --token-file");
  }
  if (answer.contains("error")) return fail(error_from_json(answer.at("error")));
  return open_sealed_answer(context, answer);
}

Result<Json> kerberos_findings(const std::string& config_path) {
  const DaemonConfig config = TRY(importer::load_any_config(config_path)).config;
  Json checks = Json::array();
  if (config.kerberos) {
    for (const KerberosFinding& finding : check_kerberos(config)) {
      checks.push_back(
          {{"name", finding.name}, {"ok", finding.is_good}, {"detail", finding.detail}});
    }
  }
  return Json{{"checks", checks}};
}

}  // namespace

Result<int> run_ticket_login(const std::string& managers) {
  return print_outcome(log_in_by_ticket(managers));
}

Result<int> run_kerberos_check(const std::string& config_path) {
  // A thread may still wait for the KDC, in libraries whose clean-up would pull its state away.
  ::_exit(TRY(print_outcome(kerberos_findings(config_path))));
}

}  // namespace heddle
