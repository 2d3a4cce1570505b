#include "codec/json_writer.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "codec/json.h"

namespace heddle {
namespace {

bool needs_no_escape(std::string_view text) {
  return std::ranges::all_of(text, [](char letter) {
    return kIsPrintableAscii(letter) && letter != '"' && letter != '\\';
  });
}

}  // namespace

void JsonWriter::bytes(std::string_view value) {
  if (needs_no_escape(value)) {
    out_.append("\"").append(value).append("\"");
  } else if (is_utf8(value)) {
    out_ += write_json(value);
  } else {
    out_.append(R"({"hex":")").append(to_hex(value)).append("\"}");
  }
}

void JsonWriter::number(double value) { out_ += write_json(value); }

void JsonWriter::name(std::string_view name) {
  if (needs_no_escape(name)) {
    plain_name(name);
  } else {
    out_.append(write_json(name)).append(":");
  }
}

}  // namespace heddle
