#include "agent/supervisor/agent_files.h"

#include <sys/file.h>

#include "base/text.h"
#include "codec/model_records.h"
#include "codec/stream_records.h"
#include "os/files.h"

namespace heddle {

void describe_record(auto visit, record::Of<Cgroup> auto& cgroup) {
  VISIT_MEMBERS(cgroup, version, cpu, accounting, memory, processes, io, devices);
}

void describe_record(auto visit, record::Of<Device> auto& device) {
  VISIT_MEMBERS(device, major_number, minor_number);
}

void describe_record(auto visit, record::Of<TaskLimits> auto& limits) {
  VISIT_MEMBERS(limits, memory_bytes, processes, cpu_weight, cpu_cap_millicores,
                io_read_bytes_per_s, io_write_bytes_per_s, denied_devices);
}

void describe_record(auto visit, record::Of<StreamOrder> auto& order) {
  VISIT_MEMBERS(order, mark, socket, takes_input);
}

void describe_record(auto visit, record::Of<TaskOrder> auto& order) {
  VISIT_MEMBERS(order, user, command, env, input, workdir, umask, open_files, first_to_lose_memory,
                notice_signal);
  visit("grace_ms", order.grace);
  VISIT_MEMBERS(order, cgroup, limits, log_stem, max_log_bytes, streams, lease_file, freezes);
  VISIT_MEMBERS(order, job, has_siblings, rlimits, temp_folder, meeting_folder, gpus,
                is_user_foreign);
}

void describe_record(auto visit, record::Of<AttemptProgress> auto& progress) {
  VISIT_MEMBERS(progress, supervisor, process_group);
  visit("reaped_before_us", progress.reaped_before);
  visit("outcome", progress.outcome);
}

void describe_record(auto visit, record::Of<AgentState> auto& state) {
  VISIT_MEMBERS(state, version, folder_id, cgroup_name, cgroup);
}

namespace {

constexpr std::size_t kProgressBytes = 2048;
constexpr std::size_t kLongestNote = 800;  // It fits the line even when written in hexadecimal.

std::string state_path(const std::string& folder) { return folder + "/agent.json"; }

std::string progress_line(const AttemptProgress& progress) {
  std::string line = record::write(progress);
  ensure(line.size() < kProgressBytes, "an attempt's progress fits its line");
  line.resize(kProgressBytes - 1, ' ');
  return line + '\n';
}

}  // namespace

Result<AttemptFile> AttemptFile::create(const std::string& path, const TaskOrder& order) {
  Fd file = TRY(open_file(path, O_RDWR | O_CREAT | O_EXCL));
  const Result<> written =
      ::flock(file.get(), LOCK_EX) == 0
          ? write_all(file.get(), progress_line({}) + record::write(order), path)
          : fail(system_error(path, "lock"));
  if (!written) {
    ::unlink(path.c_str());
    return fail(written.error());
  }
  return AttemptFile(std::move(file));
}

Result<AttemptFile> AttemptFile::open(const std::string& path) {
  return AttemptFile(TRY(open_file(path, O_RDONLY)));
}

bool AttemptFile::is_locked_by_another() const {
  return ::flock(file_.get(), LOCK_SH | LOCK_NB) != 0;
}

Result<TaskOrder> AttemptFile::read_order() const {
  ::lseek(file_.get(), kProgressBytes, SEEK_SET);
  return record::read<TaskOrder>(TRY(read_rest(file_, "the attempt's file")));
}

AttemptProgress AttemptFile::read_progress() const {
  return record::read<AttemptProgress>(read_at(file_, 0, kProgressBytes))
      .value_or(AttemptProgress{});
}

void AttemptFile::write_progress(AttemptProgress progress) const {
  if (progress.outcome && progress.outcome->note.size() > kLongestNote) {
    progress.outcome->note.resize(kLongestNote);
  }
  // A copy-on-write file system can refuse even this when full. An outcome is worth the wait.
  const std::string line = progress_line(progress);
  while (::pwrite(file_.get(), line.data(), line.size(), 0) < 0 &&
         (errno == ENOSPC || errno == EDQUOT)) {
    ::sleep(1);
  }
}

std::optional<AttemptId> parse_attempt_id(std::string_view name) {
  const auto parts = split(name, '.');
  if (parts.size() != 2) return std::nullopt;
  const auto job = parse_number<std::uint64_t>(parts[0]);
  const auto serial = parse_number<std::uint64_t>(parts[1]);
  if (!job || !serial) return std::nullopt;
  return AttemptId{.job = JobId{*job}, .serial = *serial};
}

Result<std::optional<AgentState>> load_agent_state(const std::string& folder) {
  const std::string path = state_path(folder);
  if (!exists(path)) return std::nullopt;
  const Result<AgentState> state = record::read<AgentState>(TRY(read_file(path)));
  if (!state) {
    return fail({.code = ErrorCode::kSystem,
                 .place = printable(path),
                 .cause = state.error().cause,
                 .remedy = "remove the file; it only says where this folder's cgroups are"});
  }
  if (state->version > AgentState::kVersion) {
    return fail({.code = ErrorCode::kConflict,
                 .place = printable(path),
                 .cause = compose("the file has version {}, but this heddle reads only up to {}",
                                  state->version, AgentState::kVersion),
                 .remedy = "run the newer heddle that wrote it, or choose another --dir"});
  }
  return *state;
}

Result<> save_agent_state(const std::string& folder, const AgentState& state) {
  const std::string path = state_path(folder);
  const std::string written = record::write(state);
  // Writing only what changed lets the daemon restart on a full disk.
  return read_file(path).value_or("") == written ? Result<>() : replace_file(path, written);
}

// In place and of one length, so that it can be renewed on a full disk. It is there twice, so
// that a reader can tell when it has seen half of a write.
Result<> write_lease(const std::string& path, const Lease& lease) {
  const Fd file = TRY(open_file(path, O_WRONLY | O_CREAT));
  const auto line = compose("{:020} {:020}", lease.until.count(), lease.length.count());
  return write_all(file.get(), line + " " + line, path);
}

Lease read_lease(const std::string& path) {
  for (int tries = 0; tries < 3; ++tries) {
    const std::string text = read_file(path).value_or("");
    const auto words = split(text, ' ');
    if (words.size() != 4 || words[0] != words[2] || words[1] != words[3]) continue;
    return {.until = Duration(parse_number<std::int64_t>(words[0]).value_or(0)),
            .length = Duration(parse_number<std::int64_t>(words[1]).value_or(0))};
  }
  return {};
}

}  // namespace heddle
