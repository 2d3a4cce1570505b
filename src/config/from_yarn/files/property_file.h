#pragma once

#include <vector>

#include "config/from_yarn/files/xml.h"
#include "config/from_yarn/report.h"

namespace heddle::importer {

struct Property {
  Setting setting;
  bool is_final = false;
};

// The properties of a <configuration> in order, with those of the files that it includes.
Result<std::vector<Property>> list_properties(const XmlFile& file, Report& report);

// The file that a path or a file: URL means, seen from the file `beside`. Nothing for another URL.
std::optional<std::string> local_path(std::string_view reference, const std::string& beside);

}  // namespace heddle::importer
