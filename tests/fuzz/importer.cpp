#include "config/from_yarn/importer.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace heddle;
  const std::string xml(data, size);
  // These could have it read whatever file of this machine the fuzzer comes to name.
  for (const char* const word : {"href", "file"}) {
    if (xml.find(word) != std::string::npos) return -1;
  }
  const auto no_environment = [](const std::string& /*name*/) { return std::nullopt; };
  const auto imported = importer::import_texts({{"/nowhere/site.xml", xml}}, no_environment);
  if (imported) {
    ensure(parse_daemon_config(imported->toml, "").has_value(), "the config checks");
    ensure(imported->config.manager.listen == ManagerConfig{}.listen, "it opens nothing");
  } else {
    ensure(imported.error().place.starts_with("/nowhere/site.xml:"), "a refusal names the line");
  }
  return 0;
}
