#include "core/market/publication.h"

#include <algorithm>
#include <numeric>

#include "base/text.h"
#include "core/model/queue.h"

namespace heddle {
namespace {

// Queues' names have no character that XML would need escaped.
constexpr std::string_view kXmlHead =
    "<?xml version=\"1.0\"?>\n<!-- Written by heddle's market. Changes here are lost. -->\n";

std::string xml_property(std::string_view key, std::string_view value) {
  return compose(
      "  <property><name>yarn.scheduler.capacity.{}</name><value>{}</value></property>\n", key,
      value);
}

}  // namespace

std::vector<std::int64_t> apportion(const std::vector<Money>& bids) {
  std::vector<std::int64_t> shares(bids.size());
  const MoneySum total = std::accumulate(bids.begin(), bids.end(), MoneySum{0});
  if (total == 0) return shares;
  std::vector<std::pair<MoneySum, std::size_t>> remainders;  // Negated, so the largest is first.
  remainders.reserve(bids.size());
  std::int64_t left = kWholeShare;
  for (std::size_t i = 0; i < bids.size(); ++i) {
    const MoneySum scaled = MoneySum{bids[i]} * kWholeShare;
    shares[i] = static_cast<std::int64_t>(scaled / total);
    left -= shares[i];
    remainders.emplace_back(-(scaled % total), i);
  }
  std::ranges::nth_element(remainders, remainders.begin() + left);
  remainders.resize(static_cast<std::size_t>(left));
  for (const auto& [remainder, i] : remainders) ++shares[i];
  return shares;
}

std::string format_share(std::int64_t share) {
  const std::string percent = format_money(MoneySum{share} * 100 * kOneCredit / kWholeShare);
  return percent.find('.') == std::string::npos ? percent + ".0" : percent;
}

std::string shares_string(const MarketView& market) {
  std::vector<std::string> pairs;
  pairs.reserve(market.accounts.size());
  for (const AccountView& account : market.accounts) {
    pairs.push_back(compose("{},{}", account.queue, format_share(account.share)));
  }
  return join(pairs, ",");
}

std::string fair_scheduler_xml(const MarketView& market) {
  std::string xml = compose("{}<allocations>\n", kXmlHead);
  std::string indent = "  ";
  std::string closing = "</allocations>\n";
  if (market.queue != kRootPath) {
    for (const std::string_view name : split(market.queue, '.')) {
      xml += compose("{}<queue name=\"{}\">\n", indent, name);
      closing.insert(0, indent + "</queue>\n");
      indent += "  ";
    }
  }
  for (const AccountView& account : market.accounts) {
    xml += compose("{}<queue name=\"{}\"><weight>{}</weight></queue>\n", indent,
                   own_name(account.queue), format_share(account.share));
  }
  return xml + closing;
}

std::string capacity_scheduler_xml(const MarketView& market) {
  std::vector<std::int64_t> shares;
  std::vector<std::string_view> names;
  shares.reserve(market.accounts.size());
  names.reserve(market.accounts.size());
  for (const AccountView& account : market.accounts) {
    shares.push_back(account.share);
    names.push_back(own_name(account.queue));
  }
  if (std::ranges::count(shares, 0) == std::ssize(shares)) {
    shares = apportion(std::vector<Money>(shares.size(), 1));
  }
  const std::string parent = market.queue == kRootPath ? "root" : "root." + market.queue;
  std::string xml = compose("{}<configuration>\n", kXmlHead);
  xml += xml_property(parent + ".queues", join(names, ","));
  for (std::size_t i = 0; i < names.size(); ++i) {
    xml += xml_property(compose("{}.{}.capacity", parent, names[i]), format_share(shares[i]));
  }
  return xml + "</configuration>\n";
}

}  // namespace heddle
