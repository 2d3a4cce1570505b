#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "config/from_yarn/files/xml.h"
#include "config/from_yarn/report.h"

// The Fair Scheduler's allocation file, as it is written.
namespace heddle::importer {

// The elements with a value inside one other, or inside several of the same name.
class Elements {
 public:
  explicit Elements(Report& report) : report_(&report) {}

  void add(const Element& element, const std::string& file, std::string_view owner);
  // The caller now answers for the setting. `name` must outlive this object.
  Given take(std::string_view name);
  // Drops all that nobody has taken.
  void drop_rest();

 private:
  Report* report_;
  std::map<std::string, Setting, std::less<>> settings_;
  std::vector<std::string_view> asked_;
};

struct FairQueue {
  std::string name;
  Setting declared;
  Elements elements;
  bool is_parent = false;
  std::vector<FairQueue> children;
  std::map<std::string, std::size_t> positions;  // Of the children, by name.
};

struct Allocations {
  explicit Allocations(Report& report) : top(report), root{.elements = Elements(report)} {}

  Elements top;
  FairQueue root;
  std::map<std::string, Elements> users;
  const Element* policy = nullptr;  // <queuePlacementPolicy>, inside one of the files.
  std::string policy_file;
};

// Later files go on top of earlier ones. They must outlive the result.
Allocations read_allocations(const std::vector<XmlFile>& files, Report& report);

// Drops the element's attributes that are not `known`.
void drop_attributes(const Element& element, const std::string& file,
                     const std::vector<std::string_view>& known, Report& report);

}  // namespace heddle::importer
