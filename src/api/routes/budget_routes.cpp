#include <nlohmann/json.hpp>

#include "api/routes/routes.h"
#include "api/views/accounting_views.h"
#include "api/wire/report_text.h"
#include "codec/fields.h"
#include "codec/money_files.h"
#include "core/market/publication.h"
#include "manager/audited_changes.h"

namespace heddle {
namespace {

struct MoneyRequest {
  std::string queue;
  std::optional<Money> credits;  // None for "default".
};

Result<MoneyRequest> read_money_request(const Call& call, const char* key, bool allows_default) {
  const Json body = TRY(json_body(call.request));
  MoneyRequest request;
  bool is_default = false;
  Fields fields(body);
  fields.read("queue", request.queue, as_name);
  fields.read(key, request.credits, [&](const Json& value) -> Result<std::optional<Money>> {
    is_default = allows_default && value == "default";
    if (is_default) return std::nullopt;
    return TRY(as_money(value));
  });
  TRY(fields.finish());
  if (!request.queue.empty() && (request.credits || is_default)) return request;
  return invalid(compose("the request needs both queue and {}", key),
                 compose(R"(send them as in {{"queue": "research", "{}": 45}})", key));
}

Result<Json> budget_of(const Api& api, const std::string& queue) {
  const Market& market = api.manager.view().market();
  TRY(check_market(market));
  if (queue.empty()) return budget_view(market, api.market, std::nullopt);
  return budget_view(market, api.market, TRY(find_member(market, queue)));
}

// Makes the change, and answers with the account once that is durable.
void change_account(const Call& call, const std::string& queue,
                    const std::function<Result<Warnings>(Control&)>& change) {
  const auto warnings = std::make_shared<Warnings>();
  const auto make = [&](Control& control, Time /*now*/) -> Result<> {
    *warnings = TRY(change(control));
    return {};
  };
  const auto view = [&api = call.api, queue, warnings](const Result<>& /*done*/) -> Result<Json> {
    const Json budget = TRY(budget_of(api, queue));
    Json account = budget.at("queues").at(0);
    account.update({{"next_tick_at", budget.at("next_tick_at")}, {"warnings", *warnings}});
    return account;
  };
  call.api.manager.change(make, call.answer_later(view));
}

}  // namespace

Handled get_budget(Call& call) {
  const std::string queue = call.query.text("queue");
  TRY(call.query.finish());
  return call.answer(TRY(budget_of(call.api, queue)));
}

Handled get_budget_shares(Call& call) {
  const std::string format = call.query.text("format");
  TRY(call.query.finish());
  const Market& market = call.api.manager.view().market();
  TRY(check_market(market));
  if (format.empty()) {
    call.respond({.body = shares_string(market.view()) + "\n", .content_type = "text/plain"});
  } else if (format == "fair" || format == "capacity") {
    const auto to_xml = format == "fair" ? fair_scheduler_xml : capacity_scheduler_xml;
    call.respond({.body = to_xml(market.view()), .content_type = "application/xml"});
  } else {
    return invalid("unknown format " + quote(format), "write fair or capacity, or leave it out");
  }
  return nullptr;
}

Handled get_budget_ledger(Call& call) {
  const std::string queue = call.query.text("queue");
  const bool as_csv = call.query.flag("csv");
  TRY(call.query.finish());
  if (queue.empty()) return invalid("no queue was named", "add ?queue=PATH");
  const ClusterView& view = call.api.manager.view();
  const AccountId id = TRY(view.billing().find_own_account(call.caller, queue));
  const Json ledger =
      ledger_view(view.market().terms_of(id).queue, TRY(call.api.manager.store().ledger_of(id)));
  call.respond(as_csv ? HttpResponse{.body = ledger_csv(ledger), .content_type = "text/csv"}
                      : json_response(ledger));
  return nullptr;
}

Handled get_budget_preview(Call& call) {
  const std::string queue = call.query.text("queue");
  const std::string written = call.query.decoded("rate");
  TRY(call.query.finish());
  const Market& market = call.api.manager.view().market();
  TRY(check_market(market));
  if (queue.empty() || written.empty()) {
    return invalid("the request needs both queue and rate", "add ?queue=research&rate=45");
  }
  const AccountId id = TRY(find_member(market, queue));
  std::optional<Money> rate;
  if (written != "default") {
    Result<Money> credits = as_money(written);
    if (!credits) credits.error().place = "rate";
    rate = TRY(credits);
  }
  return call.answer(preview_view(market.preview(call.api.loop.now(), id, rate)));
}

Handled set_budget_rate(Call& call) {
  const MoneyRequest request = TRY(read_money_request(call, "rate", /*allows_default=*/true));
  change_account(call, request.queue, [&](Control& control) -> Result<Warnings> {
    const AccountTerms before =
        control.view().market().terms_of(TRY(find_member(control.view().market(), request.queue)));
    Warnings warnings =
        TRY(control.billing().set_rate(call.caller, request.queue, request.credits));
    call.api.manager.audit(call.caller, audited::new_rate(before, request.credits));
    return warnings;
  });
  return nullptr;
}

Handled add_to_budget(Call& call) {
  const MoneyRequest request = TRY(read_money_request(call, "amount", /*allows_default=*/false));
  change_account(call, request.queue, [&](Control& control) -> Result<Warnings> {
    TRY(control.billing().add_credit(call.caller, request.queue, request.credits.value()));
    const AccountId id = TRY(find_member(control.view().market(), request.queue));
    call.api.manager.audit(call.caller,
                           audited::credit(control.view().market(), id, request.credits.value()));
    return Warnings{};
  });
  return nullptr;
}

}  // namespace heddle
