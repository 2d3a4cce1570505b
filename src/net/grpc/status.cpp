#include "net/grpc/status.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <span>

#include "base/text.h"
#include "codec/json.h"

namespace heddle::rpc {
namespace {

constexpr std::string_view kErrorTrailer = "heddle-error-bin";

// Either way, the first match counts.
using CodePair = std::pair<ErrorCode, grpc_status_code>;
constexpr auto kCodePairs = std::to_array<CodePair>({
    {ErrorCode::kInvalid, GRPC_STATUS_INVALID_ARGUMENT},
    {ErrorCode::kInvalid, GRPC_STATUS_UNIMPLEMENTED},
    {ErrorCode::kTooLarge, GRPC_STATUS_OUT_OF_RANGE},
    {ErrorCode::kUnauthenticated, GRPC_STATUS_UNAUTHENTICATED},
    {ErrorCode::kForbidden, GRPC_STATUS_PERMISSION_DENIED},
    {ErrorCode::kNotFound, GRPC_STATUS_NOT_FOUND},
    {ErrorCode::kConflict, GRPC_STATUS_FAILED_PRECONDITION},
    {ErrorCode::kNoSpace, GRPC_STATUS_RESOURCE_EXHAUSTED},
    {ErrorCode::kUnavailable, GRPC_STATUS_UNAVAILABLE},
    {ErrorCode::kSystem, GRPC_STATUS_DATA_LOSS},
});

grpc_slice copy_to_slice(std::string_view bytes) {
  return GRPC(grpc_slice_from_copied_buffer)(bytes.data(), bytes.size());
}

std::optional<Error> error_in(const grpc_metadata_array& trailers) {
  for (const grpc_metadata& trailer : std::span(trailers.metadata, trailers.count)) {
    if (bytes_of(trailer.key) != kErrorTrailer) continue;
    const Result<Json> error = parse_json(bytes_of(trailer.value));
    if (error && error->is_object() && std::ranges::all_of(*error, &Json::is_string)) {
      return error_from_json(*error);
    }
  }
  return std::nullopt;
}

// gRPC tells these failures apart only in words.
Error explain_status(grpc_status_code code, std::string_view details) {
  const auto says = [&](std::string_view words) {
    return details.find(words) != std::string_view::npos;
  };
  if (code == GRPC_STATUS_UNAVAILABLE &&
      (says("certificate verify failed") || says("is not in peer certificate"))) {
    return {.code = ErrorCode::kUnauthenticated,
            .cause = "its certificate is another authority's, for another name, or out of date",
            .remedy = "check the address, and both machines' clocks"};
  }
  if (says("message larger than max")) {
    return {.code = ErrorCode::kTooLarge, .cause = printable(details), .remedy = "send less"};
  }
  const auto* const pair = std::ranges::find(kCodePairs, code, &CodePair::second);
  if (pair != kCodePairs.end() && pair->first != ErrorCode::kUnavailable) {
    return {.code = pair->first, .cause = printable(details)};
  }
  if (const std::size_t last = details.rfind(": ");
      says("failed to connect") && last != std::string_view::npos) {
    details.remove_prefix(last + 2);
  }
  return {.code = ErrorCode::kUnavailable,
          .cause = code == GRPC_STATUS_DEADLINE_EXCEEDED
                       ? "it did not answer in time"
                       : compose("it cannot be reached ({})", printable(details)),
          .remedy = "check that it runs, and the network to it"};
}

}  // namespace

SentStatus::SentStatus(const Result<>& status) {
  if (status) return;
  const Error& error = status.error();
  code_ = std::ranges::find(kCodePairs, error.code, &CodePair::first)->second;
  details_ = copy_to_slice(error.cause);
  trailer_ = {.key = slice_over(kErrorTrailer),
              .value = copy_to_slice(write_json(error_to_json(error)))};
}

SentStatus::~SentStatus() {
  GRPC(grpc_slice_unref)(details_);
  if (trailer_) GRPC(grpc_slice_unref)(trailer_->value);
}

grpc_op SentStatus::send() {
  return {.op = GRPC_OP_SEND_STATUS_FROM_SERVER,
          .data = {.send_status_from_server = {.trailing_metadata_count = trailer_ ? 1U : 0U,
                                               .trailing_metadata = trailer_ ? &*trailer_ : nullptr,
                                               .status = code_,
                                               .status_details = &details_}}};
}

ReceivedStatus::~ReceivedStatus() { GRPC(grpc_slice_unref)(details_); }

grpc_op ReceivedStatus::receive() {
  return {.op = GRPC_OP_RECV_STATUS_ON_CLIENT,
          .data = {.recv_status_on_client = {.trailing_metadata = &trailers_.array,
                                             .status = &code_,
                                             .status_details = &details_}}};
}

Result<> ReceivedStatus::result(const std::string& address) const {
  if (code_ == GRPC_STATUS_OK) return {};
  if (std::optional<Error> whole = error_in(trailers_.array)) return fail(*std::move(whole));
  Error error = explain_status(code_, bytes_of(details_));
  error.place = printable(address);
  return fail(std::move(error));
}

}  // namespace heddle::rpc
