// Puts the diagnostics of one load in order.

#include "DiagnosticBatch.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Unicode.h"

#include <map>
#include <set>
#include <thread>

using namespace mlir;
using namespace fuse::drr;

namespace {

/// The lines of the files that diagnostics point into.
class SourceLines {
public:
  /// Empty if there is no such line.
  StringRef get(FileLineColLoc loc) {
    StringRef path = loc.getFilename();
    auto [entry, isNew] = files.try_emplace(path);
    auto &[buffer, lines] = entry->second;
    // A pipe has been read already, and opening it again could block.
    if (isNew && llvm::sys::fs::is_regular_file(path)) {
      if (auto contents = llvm::MemoryBuffer::getFile(path)) {
        buffer = std::move(*contents);
        buffer->getBuffer().split(lines, '\n');
      }
    }
    return loc.getLine() - 1 < lines.size() ? lines[loc.getLine() - 1] : "";
  }

private:
  llvm::StringMap<
      std::pair<std::unique_ptr<llvm::MemoryBuffer>, SmallVector<StringRef, 0>>>
      files;
};

} // namespace

/// LLVM draws no caret under a line that is not all ASCII, so a note does.
static void addMissingCaret(Diagnostic &diagnostic, SourceLines &lines) {
  auto loc = dyn_cast<FileLineColLoc>(diagnostic.getLocation());
  StringRef line = loc ? lines.get(loc) : "";
  if (llvm::isASCII(line))
    return;
  line.consume_front("\xEF\xBB\xBF");
  std::string indent;
  for (StringRef piece :
       llvm::split(line.take_front(loc.getColumn() - 1), '\t')) {
    int width = llvm::sys::unicode::columnWidthUTF8(piece);
    indent.append(width < 0 ? piece.size() : width, ' ') += '\t';
  }
  indent.back() = '^';
  diagnostic.attachNote() << "here:\n" + line.rtrim() + "\n" + indent;
}

/// Diagnostics with one key say the same of the same place.
static auto getKey(const Diagnostic &diagnostic) {
  return std::pair(diagnostic.getLocation().getAsOpaquePointer(),
                   diagnostic.str());
}
using Key = std::invoke_result_t<decltype(getKey), Diagnostic>;

static std::tuple<StringRef, unsigned, unsigned>
getPlace(const Diagnostic &diagnostic) {
  if (auto loc = diagnostic.getLocation()->findInstanceOf<FileLineColLoc>())
    return {loc.getFilename(), loc.getLine(), loc.getColumn()};
  return {};
}

DiagnosticBatch::DiagnosticBatch(MLIRContext *context) : context(context) {
  handler = context->getDiagEngine().registerHandler(
      [this, owner = std::this_thread::get_id()](Diagnostic &diagnostic) {
        if (std::this_thread::get_id() != owner)
          return failure();
        // A diagnostic may only borrow its strings, which will be gone.
        Diagnostic &copy = held.emplace_back(diagnostic.getLocation(),
                                             diagnostic.getSeverity());
        copy << Twine(diagnostic.str());
        for (Diagnostic &note : diagnostic.getNotes())
          copy.attachNote(note.getLocation()) << Twine(note.str());
        return success();
      });
}

DiagnosticBatch::~DiagnosticBatch() {
  context->getDiagEngine().eraseHandler(handler);
  llvm::stable_sort(held, [](const Diagnostic &lhs, const Diagnostic &rhs) {
    return getPlace(lhs) < getPlace(rhs);
  });
  std::set<Key> reported;
  SourceLines lines;
  for (Diagnostic &diagnostic : held) {
    if (!reported.insert(getKey(diagnostic)).second)
      continue;
    addMissingCaret(diagnostic, lines);
    context->getDiagEngine().emit(std::move(diagnostic));
  }
}

void DiagnosticBatch::checkVariants(MutableArrayRef<Rule> variants,
                                    function_ref<void(Rule &)> check) {
  struct Cause {
    size_t heldIndex;
    std::string firstVariant;
    std::set<size_t> variants;
  };
  std::map<Key, Cause> causes;
  for (auto [index, variant] : llvm::enumerate(variants)) {
    std::string choices = variant.variant;
    size_t numKept = held.size();
    check(variant);
    for (size_t next : llvm::seq(numKept, held.size())) {
      auto [entry, isNew] =
          causes.try_emplace(getKey(held[next]), Cause{numKept, choices});
      entry->second.variants.insert(index);
      if (isNew)
        std::swap(held[numKept++], held[next]);
    }
    held.erase(held.begin() + numKept, held.end());
  }
  for (const Cause &cause : llvm::make_second_range(causes)) {
    if (cause.variants.size() == variants.size())
      continue;
    Diagnostic &diagnostic = held[cause.heldIndex];
    diagnostic << " (in the variant '" + Twine(cause.firstVariant) + "'";
    if (cause.variants.size() > 1)
      diagnostic << " and " << cause.variants.size() - 1 << " more";
    diagnostic << ")";
  }
}
