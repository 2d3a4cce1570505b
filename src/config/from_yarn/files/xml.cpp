#include "config/from_yarn/files/xml.h"

#define XML_DTD  // Declares the limits on entities.
#include <expat.h>

#include <algorithm>
#include <filesystem>
#include <memory>
#include <optional>

#include "base/text.h"
#include "base/units.h"
#include "os/files.h"

namespace heddle::importer {
namespace {

constexpr std::size_t kDeepestElement = 64;
constexpr std::size_t kMostElements = 500'000;
// Expat gathers all of an element's attributes before it says a word, so their signs are counted.
constexpr std::int64_t kMostEqualsSigns = 500'000;
// Past the first MiB, entities may at most double a file.
constexpr float kMostAmplification = 2;

class TreeBuilder {
 public:
  TreeBuilder() : open_(1) {
    XML_Parser parser = parser_.get();
    ensure(parser != nullptr, "expat makes a parser");
    XML_SetUserData(parser, this);
    XML_SetBillionLaughsAttackProtectionActivationThreshold(parser, kMiB);
    XML_SetBillionLaughsAttackProtectionMaximumAmplification(parser, kMostAmplification);
    XML_SetElementHandler(
        parser,
        [](void* self, const char* name, const char** pairs) { of(self).open(name, pairs); },
        [](void* self, const char* /*name*/) { of(self).close(); });
    XML_SetCharacterDataHandler(parser, [](void* self, const char* text, int length) {
      of(self).open_.back().text.append(text, static_cast<std::size_t>(length));
    });
    XML_SetExternalEntityRefHandler(parser, [](auto... /*entity*/) { return 0; });
    // A default is copied into every element, and expat's limit on entities does not count that.
    XML_SetAttlistDeclHandler(
        parser, [](void* self, const char* /*element*/, const char* name, const char* /*type*/,
                   const char* usual, int /*is_fixed*/) {
          if (usual == nullptr) return;
          of(self).stop(compose("the DOCTYPE gives the attribute {} a default", quote(name)),
                        "write the attribute in each element, and remove the default");
        });
    XML_SetSkippedEntityHandler(parser, [](void* self, const char* name, int /*is_parameter*/) {
      of(self).stop(compose("the entity {} is not defined in this file", quote(name)),
                    "write its text in its place: a DTD is never read");
    });
  }
  TreeBuilder(const TreeBuilder&) = delete;

  Result<Element> parse(std::string_view content, const std::string& path) {
    if (XML_Parse(parser_.get(), content.data(), static_cast<int>(content.size()), XML_TRUE) ==
        XML_STATUS_OK) {
      return std::move(open_[0].children.at(0));
    }
    Error error = refusal_ ? *refusal_ : explain(content);
    error.place = compose("{}:{}", printable(path), XML_GetCurrentLineNumber(parser_.get()));
    return fail(std::move(error));
  }

 private:
  static TreeBuilder& of(void* self) { return *static_cast<TreeBuilder*>(self); }

  void open(std::string_view name, const char** pairs) {
    Element& element = open_.emplace_back();
    element.name = name.substr(name.find(':') + 1);
    element.line = XML_GetCurrentLineNumber(parser_.get());
    for (; *pairs != nullptr; pairs += 2) element.attributes.emplace(pairs[0], pairs[1]);
    if (open_.size() > kDeepestElement + 1) {
      stop(compose("elements are nested more than {} deep", kDeepestElement), "make them flatter");
    }
    if (++count_ > kMostElements) {
      stop(compose("the file has more than {} elements", kMostElements), "remove what is unused");
    }
  }

  void close() {
    Element element = std::move(open_.back());
    open_.pop_back();
    open_.back().children.push_back(std::move(element));
  }

  void stop(std::string cause, std::string remedy) {
    refusal_ = {.cause = std::move(cause), .remedy = std::move(remedy)};
    XML_StopParser(parser_.get(), XML_FALSE);
  }

  [[nodiscard]] Error explain(std::string_view content) const {
    const XML_Error code = XML_GetErrorCode(parser_.get());
    if (code == XML_ERROR_EXTERNAL_ENTITY_HANDLING) {
      return {.cause = "this refers to an external entity, and those are never read",
              .remedy = "write its text in its place, or use <xi:include>"};
    }
    if (code == XML_ERROR_AMPLIFICATION_LIMIT_BREACH) {
      return {.code = ErrorCode::kTooLarge,
              .cause = "entities expand to far more text than the file has",
              .remedy = "write the values out"};
    }
    return {.cause = compose("broken XML: {}", XML_ErrorString(code)),
            .remedy = remedy_for(code, content)};
  }

  [[nodiscard]] std::string remedy_for(XML_Error code, std::string_view content) const {
    const bool is_miscoded = code == XML_ERROR_INVALID_TOKEN && !is_utf8(content);
    if (is_miscoded || code == XML_ERROR_UNKNOWN_ENCODING || code == XML_ERROR_INCORRECT_ENCODING) {
      return R"(save the file as UTF-8, and have any <?xml ...?> line say encoding="UTF-8")";
    }
    if (code == XML_ERROR_MISPLACED_XML_PI) return "remove all that comes before <?xml ...?>";
    if (open_.size() > 1 && (code == XML_ERROR_TAG_MISMATCH || code == XML_ERROR_NO_ELEMENTS)) {
      return compose("close the element {} of line {}", quote(open_.back().name),
                     open_.back().line);
    }
    if (!looks_like_xml(content)) return "give one of Hadoop's XML files";
    return "mend that line: one element holds all others, attributes need straight quotes, "
           "a comment cannot hold -- or another comment, and text needs &amp; for & and &lt; for <";
  }

  std::unique_ptr<XML_ParserStruct, decltype(&XML_ParserFree)> parser_{XML_ParserCreate(nullptr),
                                                                       XML_ParserFree};
  std::vector<Element> open_;  // The first stands for the document.
  std::size_t count_ = 0;
  std::optional<Error> refusal_;
};

}  // namespace

const std::string* Element::attribute(std::string_view key) const {
  const auto found = attributes.find(key);
  return found == attributes.end() ? nullptr : &found->second;
}

bool looks_like_xml(std::string_view content) {
  using std::string_view_literals::operator""sv;
  // Blanks, byte order marks, and the other half of a UTF-16 unit.
  const std::size_t first = content.find_first_not_of(" \t\r\n\xEF\xBB\xBF\xFE\xFF\0"sv);
  return first != std::string_view::npos && content[first] == '<';
}

Result<XmlFile> parse_xml(std::string_view content, const std::string& path) {
  if (content.size() > kMaxXmlBytes) {
    return fail({.code = ErrorCode::kTooLarge,
                 .place = printable(path),
                 .cause = "the file is larger than the limit of " + format_size(kMaxXmlBytes),
                 .remedy = "remove its comments and descriptions"});
  }
  if (std::ranges::count(content, '=') > kMostEqualsSigns) {
    return fail({.code = ErrorCode::kTooLarge,
                 .place = printable(path),
                 .cause = compose("the file has more than {} attributes and other equals signs",
                                  kMostEqualsSigns),
                 .remedy = "remove what is unused"});
  }
  Element root = TRY(TreeBuilder().parse(content, path));
  return XmlFile{.path = path, .root = std::move(root)};
}

Result<std::string> read_named_file(const std::string& path) {
  std::error_code unknown;
  if (!std::filesystem::is_other(path, unknown)) return read_file(path, kMaxXmlBytes + 1);
  return fail({.place = printable(path),
               .cause = "this is a pipe or a device",
               .remedy = "name an ordinary file"});
}

}  // namespace heddle::importer
