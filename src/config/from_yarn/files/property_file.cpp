#include "config/from_yarn/files/property_file.h"

#include <algorithm>
#include <filesystem>

#include "base/text.h"
#include "base/units.h"
#include "os/files.h"

namespace heddle::importer {
namespace {

constexpr std::size_t kDeepestInclude = 16;
constexpr std::size_t kMostIncludes = 256;

// A child element wins over an attribute, and the last child over others.
std::string field_of(const Element& property, std::string_view name) {
  const std::string* found = property.attribute(name);
  for (const Element& child : property.children) {
    if (child.name == name && !child.text.empty()) found = &child.text;
  }
  return found == nullptr ? "" : *found;
}

class PropertyLister {
 public:
  PropertyLister(std::string top, Report& report) : top_(std::move(top)), report_(report) {}

  Result<> visit(const Element& element, const std::string& file, std::size_t depth) {
    if (element.name == "include") return include(element, file, depth);
    if (element.name == "property") {
      add(element, file);
    } else if (element.children.empty() && element.name != "configuration" &&
               element.name != "fallback") {
      report_.dropped({file, element.line, "<" + element.name + ">"},
                      "it is in no <property>, so Hadoop ignores it too");
    }
    for (const Element& child : element.children) {
      if (element.name != "property" || child.name == "property") TRY(visit(child, file, depth));
    }
    return {};
  }

  std::vector<Property> take() { return std::move(properties_); }

 private:
  void add(const Element& element, const std::string& file) {
    Setting setting{.file = file,
                    .line = element.line,
                    .key = std::string(trim(field_of(element, "name"))),
                    .value = field_of(element, "value")};
    for (const Element& child : element.children) {
      if (child.name == "name") setting.line = child.line;
    }
    if (setting.key.empty()) {
      report_.dropped({file, element.line, "<property>"}, "it has no <name>");
      return;
    }
    if (std::ranges::count(element.children, "name", &Element::name) > 1 ||
        std::ranges::count(element.children, "value", &Element::name) > 1) {
      report_.dropped(setting, "the earlier <name> or <value> in its <property>: the last wins");
    }
    properties_.push_back({std::move(setting), field_of(element, "final") == "true"});
  }

  Result<> include(const Element& element, const std::string& file, std::size_t depth) {
    const std::string href = field_of(element, "href");
    const Setting at{file, element.line, "xi:include " + quote(href)};
    // The top file's folder stands for Hadoop's class path, which is searched first.
    std::optional<std::string> path = local_path(href, top_);
    if (path && !exists(*path)) path = local_path(href, file);
    if (href.empty() || !path || !exists(*path)) return fall_back(element, at, !path, depth);

    if (depth == kDeepestInclude || ++includes_ > kMostIncludes || bytes_ > kMaxXmlBytes) {
      report_.refuse(at,
                     compose("includes pass the limit of {} levels, {} files or {}",
                             kDeepestInclude, kMostIncludes, format_size(kMaxXmlBytes)),
                     "look for a file that includes itself, or merge some");
      return report_.check();
    }
    const Result<std::string> content = read_named_file(*path);
    if (!content) {
      report_.refuse(at, content.error().cause, "include an ordinary file that you may read");
      return report_.check();
    }
    bytes_ += content->size();
    const XmlFile included = TRY(parse_xml(*content, *path));
    return visit(included.root, included.path, depth + 1);
  }

  Result<> fall_back(const Element& element, const Setting& at, bool is_remote, std::size_t depth) {
    const std::string cause = is_remote ? "only local files are included" : "there is no such file";
    const auto fallback = std::ranges::find(element.children, "fallback", &Element::name);
    if (fallback == element.children.end()) {
      report_.refuse(at, cause, "put the file beside this one and name it, or add <xi:fallback/>");
      return report_.check();
    }
    report_.dropped(at, cause + ", so its <xi:fallback> is used");
    return visit(*fallback, at.file, depth);
  }

  std::string top_;
  Report& report_;
  std::vector<Property> properties_;
  std::size_t includes_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace

Result<std::vector<Property>> list_properties(const XmlFile& file, Report& report) {
  PropertyLister lister(file.path, report);
  TRY(lister.visit(file.root, file.path, 0));
  return lister.take();
}

std::optional<std::string> local_path(std::string_view reference, const std::string& beside) {
  if (reference.starts_with("file:///")) {
    reference.remove_prefix(std::string_view("file://").size());
  } else if (reference.find("://") != std::string_view::npos) {
    return std::nullopt;
  } else if (reference.starts_with("file:")) {
    reference.remove_prefix(std::string_view("file:").size());
  }
  return std::filesystem::path(parent_of(beside)) / reference;
}

}  // namespace heddle::importer
