#include "config/from_yarn/fair/allocations.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "config/from_yarn/leftovers.h"
#include "core/model/queue.h"

namespace heddle::importer {
namespace {

constexpr std::size_t kLongestShownOwner = 300;

bool is_queue(const Element& element) { return element.name == "queue" || element.name == "pool"; }

std::string name_attribute(const Element& element) {
  const std::string* const name = element.attribute("name");
  return name == nullptr ? "" : std::string(trim(*name));
}

std::string current_element_name(const std::string& name) {
  if (name == "schedulingMode") return "schedulingPolicy";
  return name == "defaultQueueSchedulingMode" ? "defaultQueueSchedulingPolicy" : name;
}

bool is_for_top_level(std::string_view name) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"user", "queuePlacementPolicy", "userMaxAppsDefault", "queueMaxAppsDefault",
       "queueMaxResourcesDefault", "queueMaxAMShareDefault", "defaultQueueSchedulingPolicy",
       "defaultMinSharePreemptionTimeout", "defaultFairSharePreemptionTimeout",
       "defaultFairSharePreemptionThreshold"});
  return std::ranges::count(kNames, name) > 0;
}

class AllocationsReader {
 public:
  AllocationsReader(Allocations& allocations, const std::string& file, Report& report)
      : allocations_(allocations), file_(file), report_(report) {}

  void read(const Element& top) {
    if (allocations_.root.declared.file.empty()) {
      allocations_.root.declared = {file_, top.line, "<allocations>"};
    }
    const auto queues = std::ranges::count_if(top.children, is_queue);
    for (const Element& element : top.children) {
      if (is_queue(element) && to_lower(name_attribute(element)) == kRootPath) {
        read_root(element, queues == 1);
      } else if (is_queue(element)) {
        read_child(element, allocations_.root, std::string(kRootPath));
      } else if (element.name == "user") {
        read_user(element);
      } else if (element.name == "queuePlacementPolicy") {
        read_policy(element);
      } else {
        allocations_.top.add(element, file_, "");
      }
    }
  }

 private:
  void read_root(const Element& element, bool is_alone) {
    allocations_.root.declared = {file_, element.line, "queue root"};
    if (!is_alone) {
      report_.refuse(allocations_.root.declared, "other queues stand beside root",
                     "move them inside it");
    }
    read_queue(element, allocations_.root, std::string(kRootPath));
  }

  void read_child(const Element& element, FairQueue& parent, const std::string& parent_path) {
    const std::string name = name_attribute(element);
    const std::string path = compose("{}.{}", parent_path, name).substr(0, kLongestShownOwner);
    const Setting declared{file_, element.line, "queue " + path};
    if (name.empty() || name.find('.') != std::string::npos) {
      report_.refuse(declared, quote(name) + " cannot be a queue's name",
                     R"(write name="..." with no dot in it, and put a child inside its parent)");
      return;
    }
    const auto [position, is_new] = parent.positions.emplace(name, parent.children.size());
    if (is_new) parent.children.push_back({name, declared, Elements(report_)});
    parent.is_parent = true;
    read_queue(element, parent.children[position->second], path);
  }

  void read_queue(const Element& element, FairQueue& queue, const std::string& path) {
    const std::string* const type = element.attribute("type");
    const bool says_parent = type != nullptr && *type == "parent";
    queue.is_parent = queue.is_parent || says_parent;
    drop_attributes(element, file_, {"name", says_parent ? "type" : "name"}, report_);
    for (const Element& child : element.children) {
      if (is_queue(child)) {
        read_child(child, queue, path);
      } else {
        queue.elements.add(child, file_, path);
      }
    }
  }

  void read_user(const Element& element) {
    const std::string name = name_attribute(element);
    if (name.empty() || name.find(',') != std::string::npos) {
      report_.dropped({file_, element.line, "user " + quote(name)}, "no user has that name");
      return;
    }
    drop_attributes(element, file_, {"name"}, report_);
    Elements& elements = allocations_.users.try_emplace(name, report_).first->second;
    for (const Element& child : element.children) elements.add(child, file_, "user " + quote(name));
  }

  void read_policy(const Element& element) {
    if (allocations_.policy != nullptr) {
      report_.replaced({allocations_.policy_file, allocations_.policy->line, element.name},
                       {file_, element.line});
    }
    allocations_.policy = &element;
    allocations_.policy_file = file_;
  }

  Allocations& allocations_;
  const std::string& file_;
  Report& report_;
};

}  // namespace

void Elements::add(const Element& element, const std::string& file, std::string_view owner) {
  Setting setting{.file = file,
                  .line = element.line,
                  .key = owner.empty() ? element.name : compose("{} of {}", element.name, owner),
                  .value = element.text};
  const auto [entry, is_new] = settings_.try_emplace(current_element_name(element.name));
  if (!is_new) report_->replaced(entry->second, setting);
  entry->second = std::move(setting);
}

Given Elements::take(std::string_view name) {
  asked_.push_back(name);
  const auto found = settings_.find(name);
  if (found == settings_.end()) return std::nullopt;
  Setting setting = std::move(settings_.extract(found).mapped());
  report_->used(setting);
  if (!setting.value.empty()) return setting;
  report_->refuse(setting, "the element is empty, which YARN refuses too",
                  "give it a value, or remove it; an ACL of nobody is one space");
  return std::nullopt;
}

void Elements::drop_rest() {
  for (const auto& [name, setting] : settings_) {
    if (to_lower(name).find("reservation") != std::string::npos) {
      report_->dropped(setting, std::string(kOfBooking));
    } else if (name == "include") {
      report_->dropped(setting, "YARN reads no includes in an allocation file either");
    } else if (is_for_top_level(name)) {
      report_->dropped(setting, "YARN ignores it too, unless it stands directly in <allocations>");
    } else if (const auto meant = nearest(name, asked_)) {
      report_->dropped(setting, compose("YARN ignores it too; was {} meant?", *meant));
    } else {
      report_->dropped(setting, "the Fair Scheduler has no such element there, and ignores it too");
    }
  }
  settings_.clear();
}

Allocations read_allocations(const std::vector<XmlFile>& files, Report& report) {
  Allocations allocations(report);
  allocations.root.is_parent = true;
  for (const XmlFile& file : files) {
    AllocationsReader(allocations, file.path, report).read(file.root);
  }
  return allocations;
}

void drop_attributes(const Element& element, const std::string& file,
                     const std::vector<std::string_view>& known, Report& report) {
  for (const auto& [name, value] : element.attributes) {
    if (std::ranges::count(known, name) > 0) continue;
    report.dropped({file, element.line, compose("the attribute {} of <{}>", name, element.name)},
                   "it has no effect in YARN either");
  }
}

}  // namespace heddle::importer
