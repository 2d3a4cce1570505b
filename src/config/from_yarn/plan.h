#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "config/from_yarn/files/properties.h"
#include "config/from_yarn/report.h"
#include "config/from_yarn/toml_text.h"
#include "core/model/queue.h"

namespace heddle::importer {

// A queue on its way from YARN's terms to heddle's.
struct Queue {
  std::string yarn_path{kRootPath};  // With "root." in front.
  std::string path{kRootPath};       // heddle's.
  Setting declared;
  bool is_parent = false;
  bool is_on_demand = false;
  std::vector<Queue> children;
  std::unique_ptr<Queue> made;  // What the children that are made on demand get. May be null.

  // These depend on other queues, so they are settled once the tree is whole.
  std::optional<Read<double>> weight;
  std::optional<Read<Quota>> min;
  std::optional<Read<Quota>> max;
  std::optional<Read<Quota>> max_task;
  std::optional<Read<double>> master_share;
  Given submitters;
  Given admins;

  Table keys;  // All the others.
};

// One import: what has been read, and the config so far.
struct Plan {
  explicit Plan(EnvironmentLookup environment) : properties(report, std::move(environment)) {}
  Plan(const Plan&) = delete;

  Report report;
  Properties properties;
  // Without a yarn-site.xml, it is unknown what the site has switched on.
  bool has_site = false;
  std::optional<std::vector<std::string>> resource_types;  // If a file declares any.
  std::set<std::string> named_resources;
  std::size_t queue_count = 0;

  Table cluster;
  Table local;
  Table manager;
  Table yarn;
  std::map<std::string, Table> services;
  Table kerberos;
  Table service_acls;
  Table http;
  Table history;
  Table topology;
  Table log_aggregation;
  Queue root;
  std::vector<Table> placement;
};

// Gives the child a name that heddle can hold. Null, with a refusal, past the limits of a tree.
// The pointer lasts until the parent's next child is added.
Queue* add_child(Plan& plan, Queue& parent, std::string_view name, const Setting& declared);
Queue& add_template(Queue& parent);

// `name` itself if heddle takes it. Otherwise it is escaped as a user's name is in placement.
std::string queue_name_for(std::string_view name, bool is_first);

// By YARN's path. It lasts until a queue is added.
using QueueIndex = std::map<std::string, const Queue*, std::less<>>;
QueueIndex index_queues(const Queue& root);

// A rule that names nobody is for everybody.
void add_placement(Plan& plan, const QueueMapping& rule, const Setting& from);

// A path that starts with "root.", or with a variable, in heddle's names. Nothing if it cannot be
// one, or has a variable that heddle lacks.
std::optional<std::string> queue_pattern_for(std::string_view yarn_path, const QueueIndex& queues);

}  // namespace heddle::importer
