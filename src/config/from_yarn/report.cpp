#include "config/from_yarn/report.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "base/text.h"

namespace heddle::importer {
namespace {

constexpr std::size_t kLeastGroup = 4;
constexpr std::size_t kLongestShownKey = 400;

std::string located_key(const std::string& file, std::size_t line, std::string_view key) {
  return compose("{}:{}: {}", printable(file), line, printable(key.substr(0, kLongestShownKey)));
}

}  // namespace

std::string Setting::place() const { return compose("{}:{}", printable(file), line); }

Error error_at(const Setting& setting, std::string cause, std::string remedy) {
  return {.place = located_key(setting.file, setting.line, setting.key),
          .cause = std::move(cause),
          .remedy = std::move(remedy)};
}

void Report::dropped(const Setting& setting, std::string why) {
  notes_.insert({Fate::kDropped, std::move(why), setting.file, setting.line, setting.key});
}

void Report::differs(const Setting& setting, std::string how) {
  notes_.insert({Fate::kDiffers, std::move(how), setting.file, setting.line, setting.key});
}

void Report::replaced(const Setting& earlier, const Setting& later) {
  dropped(earlier, later.place() + " sets it again, and wins");
}

void Report::refuse(const Setting& setting, std::string cause, std::string remedy) {
  if (!error_) error_ = error_at(setting, std::move(cause), std::move(remedy));
}

Result<> Report::check() const {
  if (error_) return fail(*error_);
  return {};
}

std::vector<Note> Report::notes() const {
  std::vector<Note> notes(notes_.begin(), notes_.end());
  std::ranges::sort(notes, {}, [](const Note& note) {
    return std::tie(note.fate, note.file, note.line, note.text, note.key);
  });
  return notes;
}

std::set<Setting> Report::used_without_note() const {
  std::set<Setting> settings = used_;
  for (const Note& note : notes_) settings.erase({note.file, note.line, note.key});
  return settings;
}

std::vector<std::string> report_lines(const std::vector<Note>& notes) {
  const auto verdict = [](const Note& note) {
    return compose("{}: {}", name_of(note.fate), printable(note.text));
  };
  std::map<std::string, std::vector<const Note*>> alike;
  for (const Note& note : notes) alike[verdict(note)].push_back(&note);

  std::vector<std::string> lines;
  for (const Note& note : notes) {
    const std::vector<const Note*>& group = alike.at(verdict(note));
    if (group.size() < kLeastGroup) {
      lines.push_back(located_key(note.file, note.line, note.key) + ": " + verdict(note));
    } else if (group.front() == &note) {
      lines.push_back(compose("each of these {} settings: {}", group.size(), verdict(note)));
      for (const Note* const member : group) {
        lines.push_back("    " + located_key(member->file, member->line, member->key));
      }
    }
  }
  return lines;
}

}  // namespace heddle::importer
