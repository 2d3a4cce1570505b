#include "config/from_yarn/files/sources.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "config/from_yarn/capacity/keys.h"
#include "config/from_yarn/files/values.h"
#include "os/files.h"

namespace heddle::importer {
namespace {

// In the order in which Hadoop loads them.
enum class FileKind : std::uint8_t { kCore, kSite, kCapacity };

struct PropertyFile {
  FileKind kind = FileKind::kCore;
  Setting top;
  std::vector<Property> properties;
};

FileKind kind_of(const std::vector<Property>& properties, std::string_view path) {
  const auto count = [&](std::string_view prefix) {
    return std::ranges::count_if(properties, [&](const Property& property) {
      return property.setting.key.starts_with(prefix);
    });
  };
  const auto of_yarn = count("yarn.") - count("yarn.app.");  // Those are mapred-site.xml's.
  if (of_yarn == 0) return path.ends_with("yarn-site.xml") ? FileKind::kSite : FileKind::kCore;
  if (count("yarn.resourcemanager.scheduler.class") > 0) return FileKind::kSite;
  return 2 * count(kCapacityPrefix) > of_yarn ? FileKind::kCapacity : FileKind::kSite;
}

class SourceLoader {
 public:
  explicit SourceLoader(Plan& plan) : plan_(plan) {}

  Result<Sources> load(const std::vector<SourceText>& texts) {
    for (const SourceText& text : texts) TRY(read(text));
    merge();
    const Given named = plan_.properties.take("yarn.resourcemanager.scheduler.class");
    sources_.scheduler = choose(named);
    if (sources_.scheduler == SchedulerKind::kFair) {
      const Given file = plan_.properties.take("yarn.scheduler.fair.allocation.file");
      if (sources_.allocation_files.empty()) TRY(bring_in(file, "fair-scheduler.xml"));
      return std::move(sources_);
    }
    for (const XmlFile& file : std::exchange(sources_.allocation_files, {})) {
      plan_.report.dropped({file.path, file.root.line, "<allocations>"},
                           "the whole file, since the Fair Scheduler is not the one in use");
    }
    if (sources_.scheduler == SchedulerKind::kCapacity && !has_capacity_queues()) {
      if (!has_capacity_file_ && plan_.has_site) TRY(bring_in({}, "capacity-scheduler.xml"));
      if (!has_capacity_file_) sources_.scheduler = SchedulerKind::kOther;
    }
    return std::move(sources_);
  }

 private:
  Result<> read(const SourceText& text) {
    XmlFile file = TRY(parse_xml(text.content, text.path));
    const Setting top{file.path, file.root.line, "<" + file.root.name + ">"};
    sources_.paths.push_back(file.path);
    if (file.root.name == "allocations") {
      sources_.allocation_files.push_back(std::move(file));
    } else if (file.root.name == "configuration") {
      std::vector<Property> properties = TRY(list_properties(file, plan_.report));
      const FileKind kind = kind_of(properties, file.path);
      unmerged_.push_back({kind, top, std::move(properties)});
    } else {
      plan_.report.refuse(top, "the top element is neither <configuration> nor <allocations>",
                          "give fair-scheduler.xml, capacity-scheduler.xml or yarn-site.xml");
    }
    return plan_.report.check();
  }

  void merge() {
    std::ranges::stable_sort(unmerged_, {}, &PropertyFile::kind);
    for (PropertyFile& file : std::exchange(unmerged_, {})) {
      if (file.kind == FileKind::kSite && !plan_.has_site) site_ = file.top;
      plan_.has_site = plan_.has_site || file.kind == FileKind::kSite;
      has_capacity_file_ = has_capacity_file_ || file.kind == FileKind::kCapacity;
      plan_.root.declared = file.top;
      for (Property& property : file.properties) plan_.properties.add(std::move(property));
    }
  }

  [[nodiscard]] bool has_capacity_queues() const {
    return plan_.properties.has(compose("{}root.queues", kCapacityPrefix));
  }

  SchedulerKind choose(const Given& named) {
    const bool has_fair = !sources_.allocation_files.empty();
    const bool has_capacity = has_capacity_file_ || has_capacity_queues();
    const SchedulerKind given = has_fair ? SchedulerKind::kFair : SchedulerKind::kCapacity;
    if (!named) {
      if (!has_fair || !has_capacity) return given;
      if (!plan_.has_site) {
        plan_.report.refuse(plan_.root.declared, "both schedulers' files were given",
                            "leave one out, or add the yarn-site.xml that names the scheduler");
      }
      return SchedulerKind::kCapacity;  // YARN's default.
    }
    const std::string_view name = last_name(trim(named->value));
    const bool is_fair = name.ends_with("FairScheduler");
    if (!is_fair && !name.ends_with("CapacityScheduler")) {
      plan_.report.differs(*named,
                           "heddle has nothing to import for it, so all jobs share one queue");
      if (name == "FifoScheduler") plan_.root.keys.set("policy", toml("fifo"), *named);
      return SchedulerKind::kOther;
    }
    const SchedulerKind meant = is_fair ? SchedulerKind::kFair : SchedulerKind::kCapacity;
    if (has_fair == has_capacity || meant == given) return meant;
    plan_.report.dropped(*named, "only the other scheduler's file was given, so that is imported");
    return given;
  }

  // A path that is not there may be that of the site's own machine, so the folder is tried too.
  Result<> bring_in(const Given& named, std::string_view usual_name) {
    const Setting& from = named ? *named : site_;
    const std::string_view name = named ? trim(named->value) : usual_name;
    std::optional<std::string> path = local_path(name, from.file);
    if (!path || !exists(*path)) {
      path = local_path(name.substr(name.rfind('/') + 1), from.file);
      if (exists(*path)) {
        plan_.report.differs(from, compose("{} is read in its place", quote(*path)));
      }
    }
    if (!exists(*path) && named) {
      const Error missing =
          error_at(from, compose("there is no local file {}", quote(name)),
                   "put it beside this file, or name both to `heddle config import`");
      plan_.report.dropped(
          from, compose("{}, so no queue is imported; {}", missing.cause, missing.remedy));
      sources_.missing_file = missing;
    } else if (!exists(*path)) {
      plan_.report.differs(from,
                           compose("there is no {} beside it, so no queue is imported", name));
    } else {
      TRY(read({*path, TRY(read_named_file(*path))}));
      merge();
    }
    return plan_.report.check();
  }

  Plan& plan_;
  Sources sources_;
  std::vector<PropertyFile> unmerged_;
  Setting site_;
  bool has_capacity_file_ = false;
};

}  // namespace

Result<Sources> load_sources(Plan& plan, const std::vector<SourceText>& texts) {
  return SourceLoader(plan).load(texts);
}

}  // namespace heddle::importer
