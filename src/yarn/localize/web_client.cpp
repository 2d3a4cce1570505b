#include "yarn/localize/web_client.h"

#include <curl/curl.h>

#include <array>
#include <chrono>
#include <cstdlib>
#include <thread>

#include "base/text.h"
#include "os/files.h"

namespace heddle::yarn {
namespace {

constexpr long kConnectSeconds = 15;
constexpr long kStallSeconds = 60;
constexpr long kMostRedirects = 10;
constexpr int kMostTries = 4;
constexpr std::chrono::milliseconds kFirstRetryPause(500);
constexpr std::size_t kLargestKeptBody = std::size_t{64} * 1024 * 1024;

struct Transfer {
  CURL* handle;
  const WebRequest& request;
  Fd file;
  std::int64_t saved = 0;
  WebAnswer answer;
  Result<> taken;
};

Error wrong_size(std::string_view sent, std::int64_t size) {
  return {.cause = compose("the server sent {} bytes, but the resource has {}", sent, size),
          .remedy = "check the server, and that the file stays as it was submitted"};
}

long http_status_of(CURL* handle) {
  long status = 0;
  curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &status);
  return status;
}

Result<> take_piece(Transfer& transfer, std::string_view piece) {
  if (transfer.file && http_status_of(transfer.handle) == 200) {
    transfer.saved += std::ssize(piece);
    const std::optional<std::int64_t> size = transfer.request.size;
    if (size && transfer.saved > *size) return fail(wrong_size(compose("over {}", *size), *size));
    return write_all(transfer.file.get(), piece, transfer.request.file);
  }
  if (transfer.answer.body.size() > kLargestKeptBody) {
    return invalid("the server's answer is too long", "check that the address is the right one");
  }
  transfer.answer.body += piece;
  return {};
}

std::size_t on_piece(const char* bytes, std::size_t /*one*/, std::size_t count, void* context) {
  Transfer& transfer = *static_cast<Transfer*>(context);
  transfer.taken = take_piece(transfer, {bytes, count});
  return transfer.taken ? count : 0;
}

std::size_t give_piece(char* bytes, std::size_t /*one*/, std::size_t most, void* context) {
  const int content = static_cast<Transfer*>(context)->request.content;
  const ssize_t got = content < 0 ? 0 : ::read(content, bytes, most);
  return got < 0 ? CURL_READFUNC_ABORT : static_cast<std::size_t>(got);
}

Result<> prepare_transfer(Transfer& transfer, char* complaint) {
  const WebRequest& request = transfer.request;
  bool is_set = true;
  const auto set = [&](CURLoption option, auto value) {
    is_set = is_set && curl_easy_setopt(transfer.handle, option, value) == CURLE_OK;
  };
  curl_easy_reset(transfer.handle);
  set(CURLOPT_URL, request.url.c_str());
  set(CURLOPT_USERAGENT, "heddle");
  // This holds for redirects too, so none leaves TLS.
  set(CURLOPT_PROTOCOLS_STR, request.url.starts_with("https:") ? "https" : "http,https");
  set(CURLOPT_FOLLOWLOCATION, 1L);
  set(CURLOPT_MAXREDIRS, kMostRedirects);
  set(CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
  set(CURLOPT_LOW_SPEED_LIMIT, 1L);
  set(CURLOPT_LOW_SPEED_TIME, kStallSeconds);
  set(CURLOPT_FILETIME, 1L);
  set(CURLOPT_ERRORBUFFER, complaint);
  set(CURLOPT_WRITEFUNCTION, on_piece);
  set(CURLOPT_WRITEDATA, &transfer);
  if (request.is_put) {
    set(CURLOPT_UPLOAD, 1L);
    set(CURLOPT_INFILESIZE_LARGE, curl_off_t{request.content < 0 ? 0 : -1});
    set(CURLOPT_READFUNCTION, give_piece);
    set(CURLOPT_READDATA, &transfer);
  }
  if (!request.login.empty()) set(CURLOPT_USERPWD, request.login.c_str());
  if (const char* const authorities = std::getenv("SSL_CERT_FILE")) {
    set(CURLOPT_CAINFO, authorities);
  }
  if (is_set) return {};
  return fail({.code = ErrorCode::kSystem,
               .cause = "libcurl lacks an option that is needed",
               .remedy = "install version 7.85 or later"});
}

Error error_of_transfer(CURLcode code, std::string_view complaint) {
  Error error{.cause = printable(complaint.empty() ? curl_easy_strerror(code) : complaint),
              .remedy = "check the server, and that this node can reach it"};
  switch (code) {
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
      error.remedy =
          "give the server a certificate that this node trusts, or name its authority in the "
          "daemon's SSL_CERT_FILE";
      break;
    case CURLE_UNSUPPORTED_PROTOCOL:
    case CURLE_TOO_MANY_REDIRECTS:
      error.remedy = compose(
          "check the server: at most {} redirects are followed, only to http or https, and never "
          "from https to http",
          kMostRedirects);
      break;
    case CURLE_URL_MALFORMAT: error.remedy = "check the URL"; break;
    default: error.code = ErrorCode::kUnavailable;
  }
  return error;
}

}  // namespace

Result<WebAnswer> WebClient::send(const WebRequest& request) {
  if (!handle_) handle_.reset(curl_easy_init(), curl_easy_cleanup);
  Transfer transfer{.handle = handle_.get(), .request = request};
  if (!request.file.empty()) {
    transfer.file = TRY(open_file(request.file, O_WRONLY | O_CREAT | O_TRUNC));
  }
  std::array<char, CURL_ERROR_SIZE> complaint{};
  TRY(prepare_transfer(transfer, complaint.data()));
  const CURLcode code = curl_easy_perform(transfer.handle);
  curl_easy_setopt(transfer.handle, CURLOPT_ERRORBUFFER, nullptr);
  TRY(transfer.taken);
  if (code != CURLE_OK) return fail(error_of_transfer(code, complaint.data()));

  transfer.answer.status = http_status_of(transfer.handle);
  // A body with no stated length may have been cut short unnoticed.
  if (transfer.answer.status == 200 && request.size && transfer.saved < *request.size) {
    Error error = wrong_size(std::to_string(transfer.saved), *request.size);
    error.code = ErrorCode::kUnavailable;
    return fail(error);
  }
  curl_off_t modified_s = -1;
  curl_easy_getinfo(transfer.handle, CURLINFO_FILETIME_T, &modified_s);
  if (modified_s >= 0) transfer.answer.modified_ms = modified_s * 1000;
  return std::move(transfer.answer);
}

Error error_of_status(std::int64_t status) {
  Error error{.cause = compose("the server answered with HTTP status {}", status),
              .remedy = "check the URL, and the server's log"};
  if (status == 401 || status == 403) {
    error.remedy = "give the user the right to read it";
  } else if (status == 404) {
    error.remedy = "check the URL, and keep the file there while the application runs";
  } else if (status == 408 || status == 429 || status >= 500) {
    error.code = ErrorCode::kUnavailable;
  }
  return error;
}

Result<> with_retries(const std::function<Result<>()>& attempt) {
  std::chrono::milliseconds pause = kFirstRetryPause;
  for (int tries = 1;; ++tries) {
    Result<> done = attempt();
    if (done || done.error().code != ErrorCode::kUnavailable) return done;
    if (tries == kMostTries) {
      done.error().cause += compose(" (tried {} times)", tries);
      return done;
    }
    std::this_thread::sleep_for(pause);
    pause *= 2;
  }
}

}  // namespace heddle::yarn
