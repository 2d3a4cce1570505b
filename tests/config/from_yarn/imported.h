#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "base/names.h"
#include "config/from_yarn/importer.h"
#include "support/unit/unit_test.h"

namespace heddle::testing {

// Hadoop's XML for lines of KEY=VALUE, each on the same line of the file. A key that starts with
// a dot is the Capacity Scheduler's.
inline std::string hadoop_xml(std::string_view lines) {
  std::string xml = "<configuration>";
  for (std::string_view line : split(lines, '\n')) {
    line.remove_prefix(std::min(line.find_first_not_of(' '), line.size()));
    const std::size_t equals = line.find('=');
    if (equals == std::string_view::npos) continue;
    xml += compose("<property><name>{}{}</name><value>{}</value></property>\n",
                   line.starts_with('.') ? "yarn.scheduler.capacity" : "", line.substr(0, equals),
                   line.substr(equals + 1));
  }
  return xml + "</configuration>";
}

inline std::string fair_xml(std::string_view inside) {
  return compose("<allocations>{}</allocations>", inside);
}

// The files are named 1.xml, 2.xml and so on, in a folder that is not there.
inline Result<importer::Imported> try_import(const std::vector<std::string>& contents,
                                             const std::map<std::string, std::string>& env = {}) {
  std::vector<importer::SourceText> sources;
  sources.reserve(contents.size());
  for (const std::string& content : contents) {
    sources.push_back({compose("/nowhere/{}.xml", sources.size() + 1), content});
  }
  return importer::import_texts(sources, [&](const std::string& name) {
    return env.contains(name) ? std::optional(env.at(name)) : std::nullopt;
  });
}

struct Import : importer::Imported {
  explicit Import(importer::Imported imported) : Imported(std::move(imported)) {}
  template <class... More>
  explicit Import(const std::string& first, const More&... more)
      : Import(must(try_import({first, more...}))) {}

  [[nodiscard]] const QueueSpec& queue(std::string_view path) const {
    const auto found = std::ranges::find(config.cluster.queues, path, &QueueSpec::path);
    if (found != config.cluster.queues.end()) return *found;
    throw std::runtime_error(compose("no queue {} in\n{}", path, toml));
  }

  // Lines of "LINE FATE: TEXT", for the keys that end so.
  [[nodiscard]] std::string said_of(std::string_view key_end) const {
    std::string said;
    for (const importer::Note& note : notes) {
      if (!note.key.ends_with(key_end)) continue;
      said += compose("{} {}: {}\n", note.line, name_of(note.fate), note.text);
    }
    return said;
  }
};

}  // namespace heddle::testing
