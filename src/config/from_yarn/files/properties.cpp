#include "config/from_yarn/files/properties.h"

#include <array>

#include "base/text.h"
#include "base/units.h"

namespace heddle::importer {
namespace {

constexpr int kMostSubstitutions = 19;  // As in Hadoop.

using NamePair = std::pair<std::string_view, std::string_view>;

constexpr auto kDeprecatedKeys = std::to_array<NamePair>({
    {"fs.default.name", "fs.defaultFS"},
    {"dfs.http.address", "dfs.namenode.http-address"},
    {"yarn.resourcemanager.zk-address", "hadoop.zk.address"},
    {"yarn.resourcemanager.zk-acl", "hadoop.zk.acl"},
    {"yarn.resourcemanager.zk-auth", "hadoop.zk.auth"},
    {"yarn.resourcemanager.zk-num-retries", "hadoop.zk.num-retries"},
    {"yarn.resourcemanager.zk-retry-interval-ms", "hadoop.zk.retry-interval-ms"},
    {"yarn.resourcemanager.zk-timeout-ms", "hadoop.zk.timeout-ms"},
    {"yarn.resourcemanager.system-metrics-publisher.enabled",
     "yarn.system-metrics-publisher.enabled"},
});

// The built-in defaults to which sites' values commonly refer.
constexpr auto kBuiltInValues = std::to_array<NamePair>({
    {"yarn.resourcemanager.hostname", "0.0.0.0"},
    {"yarn.nodemanager.hostname", "0.0.0.0"},
    {"yarn.scheduler.minimum-allocation-mb", "1024"},
    {"yarn.scheduler.maximum-allocation-mb", "8192"},
    {"yarn.scheduler.minimum-allocation-vcores", "1"},
    {"yarn.scheduler.maximum-allocation-vcores", "4"},
});

std::string_view current_name(std::string_view key) {
  for (const auto& [old, current] : kDeprecatedKeys) {
    if (key == old) return current;
  }
  return key;
}

// The leftmost ${name} whose name has no blank, '$' or '}', as a part of `text`.
std::optional<std::string_view> first_reference(std::string_view text) {
  for (std::size_t start = text.find("${"); start != std::string_view::npos;
       start = text.find("${", start + 1)) {
    const std::size_t end = text.find_first_of("} $", start + 2);
    if (end == std::string_view::npos) break;
    if (text[end] == '}' && end > start + 2) return text.substr(start, end + 1 - start);
  }
  return std::nullopt;
}

// X, X:-default or X-default.
std::optional<std::string> from_environment(std::string_view name,
                                            const EnvironmentLookup& environment) {
  const std::size_t dash = name.find('-');
  if (dash == std::string_view::npos) return environment(std::string(name));
  const bool skips_empty = name.substr(0, dash).ends_with(':');
  auto value = environment(std::string(name.substr(0, skips_empty ? dash - 1 : dash)));
  if (!value || (skips_empty && value->empty())) value = name.substr(dash + 1);
  return value;
}

}  // namespace

void Properties::add(Property property) {
  const Setting& setting = property.setting;
  if (setting.value.empty()) {
    report_.dropped(setting, "it has no value, so it sets nothing in Hadoop either");
    if (!property.is_final) return;
  }
  const auto [found, is_new] = entries_.try_emplace(std::string(current_name(setting.key)));
  Entry& entry = found->second;
  if (entry.is_final) {
    report_.dropped(setting, compose("{} made the key final", entry.setting.place()));
    return;
  }
  entry.is_final = property.is_final;
  if (!is_new && setting.value.empty()) return;
  if (!is_new) report_.replaced(entry.setting, setting);
  entry.is_taken = setting.value.empty();
  entry.setting = std::move(property.setting);
}

Given Properties::take(std::string_view key) {
  if (report_.has_refused()) return std::nullopt;
  const auto found = entries_.find(key);
  if (found == entries_.end() || found->second.setting.value.empty()) return std::nullopt;
  // A template's key is taken for many queues, and that too multiplies its text.
  if (found->second.is_taken) substituted_bytes_ += found->second.setting.value.size();
  found->second.is_taken = true;
  Setting setting = found->second.setting;
  report_.used(setting);
  setting.value = expand(setting);
  return setting;
}

std::vector<std::string> Properties::names_under(std::string_view prefix) const {
  std::vector<std::string> names;
  for (auto at = entries_.lower_bound(prefix);
       at != entries_.end() && at->first.starts_with(prefix); ++at) {
    names.push_back(at->first.substr(prefix.size()));
  }
  return names;
}

std::vector<const Properties::Entry*> Properties::untaken() const {
  std::vector<const Entry*> left;
  for (const auto& [key, entry] : entries_) {
    if (!entry.is_taken) left.push_back(&entry);
  }
  return left;
}

std::string Properties::expand(const Setting& setting) {
  std::string text = setting.value;
  for (int done = 0; substituted_bytes_ <= kMaxXmlBytes; ++done) {
    const std::optional<std::string_view> reference = first_reference(text);
    if (!reference) return text;
    const std::optional<std::string> value = look_up(reference->substr(2, reference->size() - 3));
    if (!value) {
      report_.differs(setting, compose("no file that was given defines {}, so it stays as written; "
                                       "if it is a Java system property, make it a key",
                                       quote(*reference)));
      return text;
    }
    if (value->find(*reference) != std::string::npos) return setting.value;
    if (done == kMostSubstitutions) {
      report_.refuse(setting, compose("its value takes more than {} substitutions", done),
                     "look for keys that refer to each other");
      return setting.value;
    }
    substituted_bytes_ += value->size();
    text.replace(static_cast<std::size_t>(reference->data() - text.data()), reference->size(),
                 *value);
  }
  report_.refuse(setting, "substitutions add up to more than " + format_size(kMaxXmlBytes),
                 "write the values out");
  return setting.value;
}

std::optional<std::string> Properties::look_up(std::string_view name) {
  constexpr std::string_view kFromEnvironment = "env.";
  if (name.starts_with(kFromEnvironment)) {
    return from_environment(name.substr(kFromEnvironment.size()), environment_);
  }
  const auto found = entries_.find(current_name(name));
  if (found != entries_.end() && !found->second.setting.value.empty()) {
    found->second.is_variable = true;
    report_.used(found->second.setting);
    return found->second.setting.value;
  }
  for (const auto& [key, value] : kBuiltInValues) {
    if (name == key) return std::string(value);
  }
  return std::nullopt;
}

}  // namespace heddle::importer
