#include "agent/supervisor/stream_socket.h"

#include <sys/socket.h>

#include <filesystem>

#include "codec/stream_records.h"
#include "os/files.h"
#include "os/sockets.h"

namespace heddle {

void describe_record(auto visit, record::Of<StreamCall> auto& call) {
  VISIT_MEMBERS(call, is_attached, stdout_read, stderr_read, input);
}

namespace {

// Descriptors on their way count against the agent's limit, so a supervisor that has been stopped
// must not collect many.
constexpr int kMostWaitingCalls = 16;

std::string socket_name_in(const std::string& path) {
  return std::filesystem::path(path).filename();
}

// A line with the record, and then the bytes of its input as they are.
std::string write_call(StreamCall call) {
  const std::string bytes = call.input ? std::exchange(call.input->bytes, {}) : "";
  return record::write(call) + '\n' + bytes;
}

Result<StreamCall> read_call(std::string_view written) {
  const std::size_t length = written.find('\n');
  StreamCall call = TRY(record::read<StreamCall>(written.substr(0, length)));
  if (call.input) call.input->bytes = written.substr(length + 1);
  return call;
}

bool has_spoken(const Fd& connection) {
  pollfd watched{.fd = connection.get(), .events = POLLIN};
  return ::poll(&watched, 1, 0) > 0;
}

}  // namespace

Result<StreamSocket> StreamSocket::listen(const std::string& path) {
  StreamSocket socket;
  socket.listener_ = TRY(listen_local(parent_of(path), socket_name_in(path)));
  ::listen(socket.listener_.get(), kMostWaitingCalls);
  ::fcntl(socket.listener_.get(), F_SETFL, O_NONBLOCK);
  return socket;
}

void StreamSocket::add_watches(std::vector<pollfd>& watched) const {
  watched.push_back({.fd = listener_.get(), .events = POLLIN});
  for (const Fd& connection : silent_) {
    watched.push_back({.fd = connection.get(), .events = POLLIN});
  }
}

std::vector<StreamSocket::Caller> StreamSocket::take_calls() {
  while (Fd connection{::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)}) {
    silent_.push_back(std::move(connection));
  }
  std::vector<Caller> callers;
  for (Fd& connection : std::exchange(silent_, {})) {
    if (!has_spoken(connection)) {
      silent_.push_back(std::move(connection));
      continue;
    }
    Result<StreamCall> call = read_call(read_rest(receive_fd(connection.get()), "").value_or(""));
    if (call) callers.push_back({.call = *std::move(call), .connection = std::move(connection)});
  }
  return callers;
}

void StreamSocket::answer(const Fd& connection, const InputProgress& progress) {
  const std::string written = record::write(progress);
  ::send(connection.get(), written.data(), written.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
}

Result<Fd> call_streams(const std::string& path, const StreamCall& call) {
  Fd connection = TRY(connect_local(parent_of(path), socket_name_in(path), SOCK_NONBLOCK));
  if (!send_fd(connection.get(), TRY(memory_file(write_call(call))))) {
    return fail(system_error(path, "reach a supervisor"));
  }
  return connection;
}

std::optional<InputProgress> take_stream_answer(const Fd& connection) {
  std::string written(512, '\0');
  const ssize_t got = ::recv(connection.get(), written.data(), written.size(), 0);
  written.resize(got < 0 ? 0 : static_cast<std::size_t>(got));
  const Result<InputProgress> progress = record::read<InputProgress>(written);
  return progress ? std::optional(*progress) : std::nullopt;
}

}  // namespace heddle
