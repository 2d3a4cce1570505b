// `heddle budget`.

#include <nlohmann/json.hpp>

#include "api/wire/report_text.h"
#include "base/money.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/output.h"
#include "client/client.h"
#include "codec/amount_text.h"
#include "codec/fields.h"
#include "os/event_loop.h"

namespace heddle {
namespace {

double seconds_until(const Json& when) {
  return when.get<double>() - to_seconds(wall_time().time_since_epoch());
}

std::string runs_out_text(const Json& account) {
  constexpr double kYearSeconds = 365.25 * 24 * 3600;
  if (account.at("balance") == 0) return "out of credit";
  if (account.at("runs_out_at").is_null()) return "never";
  const double seconds = seconds_until(account.at("runs_out_at"));
  return seconds < 2 * kYearSeconds ? "in " + brief_duration(seconds)
                                    : compose("in {:.0f} years", seconds / kYearSeconds);
}

std::string rate_text(const Json& account) {
  const std::string source = cell(account.at("rate_source"));
  return credits_text(account.at("rate")) + (source == "set" ? "" : compose(" ({})", source));
}

std::string render_budget(const Json& budget) {
  Table table{"QUEUE",  "BALANCE>", "RATE>",        "BID>",
              "SHARE>", "BUSY",     "LAST CHARGE>", "AT FULL RATE RUNS OUT"};
  for (const Json& account : budget.at("queues")) {
    table.add({cell(account.at("queue")), credits_text(account.at("balance")), rate_text(account),
               credits_text(account.at("effective_rate")),
               compose("{:.1f}%", account.at("share_percent").get<double>()),
               account.at("busy") == true ? "yes" : "no", credits_text(account.at("last_charge")),
               runs_out_text(account)});
  }
  std::string text =
      compose("{}\nprice: {} credits for the whole cluster for {}; charge: {}; next tick in {}\n",
              table.render(), credits_text(budget.at("price")),
              exact_duration(budget.at("interval_seconds")), cell(budget.at("charge")),
              brief_duration(seconds_until(budget.at("next_tick_at"))));
  if (const Json& allowance = budget.at("allowance"); !allowance.is_null()) {
    const Json& ceiling = allowance.at("ceiling");
    text += compose("allowance: {} every {}{}\n", credits_text(allowance.at("amount")),
                    exact_duration(allowance.at("every_seconds")),
                    ceiling.is_null() ? "" : ", up to a balance of " + credits_text(ceiling));
  }
  for (const Json& warning : budget.at("warnings")) {
    text += compose("warning: {}\n", printable(cell(warning)));
  }
  return text;
}

std::string render_ledger(const Json& ledger) {
  Table table{"TIME", "KIND", "AMOUNT>", "BALANCE>", "BY"};
  for (const Json& entry : ledger.at("entries")) {
    table.add({local_time(entry.at("at")), cell(entry.at("kind")),
               format_money(entry.at("amount_millionths").get<Money>()),
               format_money(entry.at("balance_millionths").get<Money>()), cell(entry.at("by"))});
  }
  return table.render();
}

Result<> check_budget_words(const std::string& action, const Options& options) {
  const bool changes = action == "rate" || action == "add";
  if (!changes && action != "show" && action != "ledger") {
    return invalid("unknown action " + quote(action),
                   "write `heddle budget` and then show [QUEUE], rate QUEUE X, add QUEUE X or "
                   "ledger QUEUE");
  }
  if (options.credits.has_value() != changes || (!options.queue && action != "show")) {
    return invalid(options.credits ? "unexpected argument " + quote(*options.credits)
                                   : "an argument is missing",
                   compose("write `heddle budget {} QUEUE{}`", action, changes ? " X" : ""));
  }
  if (options.csv && (action != "ledger" || options.json)) {
    return invalid(options.json ? "--csv cannot go with --json" : "--csv is for the ledger",
                   "write `heddle budget ledger QUEUE --csv`");
  }
  // It goes into a URL, where every real path can stand as it is.
  if (options.queue && !is_word(*options.queue, "_-.")) {
    return invalid(quote(*options.queue) + " cannot be a queue's path",
                   "`heddle budget show` lists the queues");
  }
  return {};
}

Result<int> change_budget(Client& client, const std::string& action, const Options& options) {
  const bool adds = action == "add";
  // The figure goes as text, so that no digit is lost.
  const Json request{{"queue", *options.queue},
                     {adds ? "amount" : "rate", printable(*options.credits)}};
  const Json account = TRY(client.send("POST", "/budget/" + action, request));
  print_warnings(account);
  if (options.json) return print_json(account);
  const std::string queue = cell(account.at("queue"));
  if (adds) {
    return print(compose("{} has {} credits\n", queue, credits_text(account.at("balance"))));
  }
  return print(compose("{} has the rate {} from the next tick, in {}\n", queue, rate_text(account),
                       brief_duration(seconds_until(account.at("next_tick_at")))));
}

}  // namespace

Result<int> budget_command(const Options& options) {
  const std::string action = options.action.empty() ? "show" : options.action;
  TRY(check_budget_words(action, options));
  Client client = TRY(Client::connect(options.dir));
  if (options.credits) return change_budget(client, action, options);
  const std::string query = options.queue ? "?queue=" + *options.queue : "";
  if (action == "show") {
    const Json budget = TRY(client.get("/budget" + query));
    return options.json ? print_json(budget) : print(render_budget(budget));
  }
  const Json ledger = TRY(client.get("/budget/ledger" + query));
  if (options.json) return print_json(ledger.at("entries"));
  return print(options.csv ? ledger_csv(ledger) : render_ledger(ledger));
}

}  // namespace heddle
