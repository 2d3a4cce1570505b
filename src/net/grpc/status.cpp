#include "net/grpc/status.h"

#include <grpcpp/client_context.h>
#include <grpcpp/server_context.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "codec/json.h"
#include "net/grpc/rpc.h"

namespace heddle::rpc {
namespace {

constexpr const char* kErrorTrailer = "heddle-error-bin";

// Either way, the first match counts.
using CodePair = std::pair<ErrorCode, grpc::StatusCode>;
constexpr auto kCodePairs = std::to_array<CodePair>({
    {ErrorCode::kInvalid, grpc::INVALID_ARGUMENT},
    {ErrorCode::kInvalid, grpc::UNIMPLEMENTED},
    {ErrorCode::kTooLarge, grpc::OUT_OF_RANGE},
    {ErrorCode::kUnauthenticated, grpc::UNAUTHENTICATED},
    {ErrorCode::kForbidden, grpc::PERMISSION_DENIED},
    {ErrorCode::kNotFound, grpc::NOT_FOUND},
    {ErrorCode::kConflict, grpc::FAILED_PRECONDITION},
    {ErrorCode::kNoSpace, grpc::RESOURCE_EXHAUSTED},
    {ErrorCode::kUnavailable, grpc::UNAVAILABLE},
    {ErrorCode::kSystem, grpc::DATA_LOSS},
});

std::optional<Error> error_in_trailers(const grpc::ClientContext& context) {
  const auto& trailers = context.GetServerTrailingMetadata();
  const auto trailer = trailers.find(kErrorTrailer);
  if (trailer == trailers.end()) return std::nullopt;
  const Result<Json> error = parse_json({trailer->second.data(), trailer->second.size()});
  if (error && error->is_object() && std::ranges::all_of(*error, &Json::is_string)) {
    return error_from_json(*error);
  }
  return std::nullopt;
}

// gRPC tells these failures apart only in words.
Error explain_status(grpc::StatusCode code, std::string_view details) {
  const auto says = [&](std::string_view words) {
    return details.find(words) != std::string_view::npos;
  };
  if (code == grpc::UNAVAILABLE &&
      (says("certificate verify failed") || says("is not in peer certificate"))) {
    return {.code = ErrorCode::kUnauthenticated,
            .cause = "its certificate is another authority's, for another name, or out of date",
            .remedy = "check the address, and both machines' clocks"};
  }
  if (says("message larger than max")) {
    return {.code = ErrorCode::kTooLarge, .cause = printable(details), .remedy = "send less"};
  }
  // A stub says this of an answer that it cannot parse, too.
  if (says("No message returned")) {
    return {.code = ErrorCode::kUnavailable, .cause = std::string(kNoAnswer)};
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
          .cause = code == grpc::DEADLINE_EXCEEDED
                       ? "it did not answer in time"
                       : compose("it cannot be reached ({})", printable(details)),
          .remedy = "check that it runs, and the network to it"};
}

}  // namespace

grpc::Status status_for(const Result<>& result, grpc::ServerContext& context) {
  if (result) return {};
  const Error& error = result.error();
  context.AddTrailingMetadata(kErrorTrailer, write_json(error_to_json(error)));
  return {std::ranges::find(kCodePairs, error.code, &CodePair::first)->second, error.cause};
}

Result<> result_of(const grpc::Status& status, const grpc::ClientContext& context,
                   const std::string& address) {
  if (status.ok()) return {};
  if (std::optional<Error> whole = error_in_trailers(context)) return fail(*std::move(whole));
  Error error = explain_status(status.error_code(), status.error_message());
  error.place = printable(address);
  return fail(std::move(error));
}

}  // namespace heddle::rpc
