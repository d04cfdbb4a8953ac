// Reads rule files with what they include, and finds the fragments that they
// use.

#include "Loader.h"

#include "Diagnostics.h"
#include "Forms.h"
#include "OpInfo.h"
#include "Spelling.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"

using namespace mlir;
using namespace fuse::drr;

static bool checkFormals(const Fragment &fragment, ErrorReporter &errors) {
  llvm::StringSet<> seen, defined;
  walkStatements(fragment.body, [&](const Statement &statement) {
    for (const ValueRef &result : statement.results)
      walkExpr(result.expr,
               [&](const Expr &name) { defined.insert(name.text); });
  });
  bool isSound = true;
  auto fail = [&](const Expr &formal, StringRef fault) {
    errors.error(formal.loc) << "'" << getKey(formal) << "' " << fault;
    isSound = false;
  };
  for (const Expr &formal : llvm::concat<const Expr>(
           fragment.results, fragment.parameters, fragment.flags))
    if (!seen.insert(getKey(formal)).second)
      fail(formal, "is declared twice");
  for (const Expr &result : fragment.results)
    if (!defined.contains(result.text))
      fail(result, "is a result that the fragment never defines");
  return isSound;
}

namespace {

/// Points each use in one file at its fragment.
class Linker {
public:
  /// `isComplete` is false if an earlier error may have hidden a fragment.
  Linker(FragmentTable &table, bool isComplete, ErrorReporter &errors)
      : table(table), isComplete(isComplete), errors(errors) {}

  void addFragments(std::vector<Fragment> &fragments) {
    for (Fragment &fragment : fragments)
      if (table.contains(fragment.name) ||
          !pending.try_emplace(fragment.name, &fragment).second)
        errors.error(fragment.loc)
            << "there is already a fragment '" << fragment.name << "'";
    for (const Fragment &fragment : fragments)
      if (!table.contains(fragment.name))
        finish(*pending[fragment.name]);
  }

  /// Returns false if a use has no sound fragment.
  bool link(Body &body) {
    bool isLinked = true;
    walkStatements(body, [&](Statement &use) {
      if (use.kind == Statement::Kind::Use)
        isLinked &= (use.fragment = find(use)) != nullptr;
    });
    return isLinked;
  }

private:
  /// The compiler sees only the fragments that a rule uses.
  bool checkOpNames(const Fragment &fragment) {
    bool isSound = true;
    walkStatements(fragment.body, [&](const Statement &statement) {
      if (statement.kind != Statement::Kind::Plain || statement.op.empty() ||
          ops.get(statement.op, errors.getContext()))
        return;
      errors.error(statement.loc)
          << "unknown op '" << statement.op << "'"
          << suggestOp(statement.op, errors.getContext());
      isSound = false;
    });
    return isSound;
  }

  void finish(Fragment &fragment) {
    path.push_back(fragment.name);
    bool isSound = checkFormals(fragment, errors);
    isSound &= checkOpNames(fragment);
    isSound &= link(fragment.body);
    path.pop_back();
    // A chain is bounded here, whichever end of it comes first in the file.
    unsigned &depth = depths[fragment.name];
    walkStatements(fragment.body, [&](const Statement &use) {
      if (use.fragment)
        depth = std::max(depth, depths.lookup(use.op) + 1);
    });
    if (depth >= maxBlockDepth) {
      failTooDeep(fragment.loc);
      isSound = false;
    }
    table[fragment.name] =
        isSound ? std::make_shared<const Fragment>(fragment) : nullptr;
  }

  void failTooDeep(SourceLoc loc) {
    errors.error(loc) << "blocks and fragments nest more than " << maxBlockDepth
                      << " deep";
  }

  std::shared_ptr<const Fragment> find(const Statement &use) {
    if (table.contains(use.op))
      return table[use.op];
    if (const auto *start = llvm::find(path, use.op); start != path.end()) {
      errors.error(use.loc)
          << "'" << use.op << "' uses itself: "
          << llvm::join(ArrayRef<StringRef>(start, path.end()), " -> ")
          << " -> " << use.op;
    } else if (path.size() >= maxBlockDepth) {
      failTooDeep(use.loc);
    } else if (Fragment *fragment = pending.lookup(use.op)) {
      finish(*fragment);
    } else if (isComplete) {
      auto known = llvm::to_vector(table.keys());
      llvm::append_range(known, pending.keys());
      errors.error(use.loc) << "unknown native or fragment '" << use.op << "'"
                            << suggest(use.op, known);
    }
    return table.lookup(use.op);
  }

  FragmentTable &table;
  bool isComplete;
  ErrorReporter &errors;
  OpInfoCache ops;
  llvm::StringMap<Fragment *> pending;
  llvm::StringMap<unsigned> depths;
  SmallVector<StringRef> path;
};

} // namespace

void Loader::load(StringRef text, File &file, AddFile add) {
  stack.push_back(&file);
  RuleFile parsed = parseRules(text, file.name, context, natives);
  ErrorReporter errors(context, file.name);
  file.hasErrors = parsed.hasErrors;
  for (const RuleFile::Include &include : parsed.includes) {
    SmallString<128> path;
    if (llvm::sys::path::is_relative(include.path))
      path = llvm::sys::path::parent_path(file.name);
    llvm::sys::path::append(path, include.path);
    const File *included =
        read(path, errors.getLocation(include.loc), /*isIncluded=*/true, add);
    file.hasErrors |= !included || included->hasErrors;
    if (!included)
      continue;
    for (const auto &[name, fragment] : included->fragments)
      if (file.fragments.try_emplace(name, fragment).first->second != fragment)
        errors.error(include.loc)
            << "there is already a fragment '" << name << "'";
  }

  Linker linker(file.fragments, /*isComplete=*/!file.hasErrors, errors);
  linker.addFragments(parsed.fragments);
  for (const Fragment &fragment : parsed.fragments)
    if (auto sound = file.fragments.lookup(fragment.name))
      definitions[file.name][fragment.name] = std::move(sound);
  llvm::erase_if(parsed.rules, [&](Rule &rule) {
    bool isLinked = linker.link(rule.source);
    return !linker.link(rule.result) || !isLinked;
  });
  file.hasErrors |= failed(add(parsed)) || errors.hadError();
  file.isLoading = false;
  stack.pop_back();
}

Loader::File *Loader::read(StringRef path, Location loc, bool isIncluded,
                           AddFile add) {
  auto failToRead = [&](StringRef reason) {
    emitError(loc) << "cannot read the rule file '" << path << "': " << reason;
    return nullptr;
  };
  // A pipe has no real path.
  SmallString<128> key;
  if (llvm::sys::fs::real_path(path, key))
    key = path;
  auto found = files.find(key);
  if (found != files.end() && found->second.isLoading) {
    InFlightDiagnostic error = emitError(loc) << "the includes form a cycle: ";
    for (const File *file :
         llvm::make_range(llvm::find(stack, &found->second), stack.end()))
      error << file->name << " -> ";
    error << path;
    return nullptr;
  }
  if (found != files.end() && (isIncluded || found->second.isIncluded))
    return &found->second;
  if (stack.size() > maxIncludeDepth) {
    emitError(loc) << "includes nest more than " << maxIncludeDepth << " deep";
    return nullptr;
  }
  if (isIncluded && llvm::sys::fs::exists(path) &&
      !llvm::sys::fs::is_regular_file(path))
    return failToRead("it is not a regular file");
  auto buffer = llvm::MemoryBuffer::getFile(path);
  if (!buffer)
    return failToRead(buffer.getError().message());
  File &file = files[key] = {.name = path.str(), .isIncluded = isIncluded};
  load((*buffer)->getBuffer(), file, add);
  return &file;
}

LogicalResult Loader::loadText(StringRef text, StringRef fileName,
                               AddFile add) {
  File file{fileName.str()};
  load(text, file, add);
  return failure(file.hasErrors);
}

LogicalResult Loader::loadFile(StringRef path, AddFile add) {
  File *file = read(path, UnknownLoc::get(context), /*isIncluded=*/false, add);
  return failure(!file || file->hasErrors);
}

LogicalResult Loader::loadRule(Rule rule, AddFile add) {
  ErrorReporter errors(context, rule.file, rule.loc);
  DenseSet<const Fragment *> seen;
  SmallVector<const Body *> pending = {&rule.source, &rule.result};
  while (!pending.empty())
    walkStatements(*pending.pop_back_val(), [&](const Statement &use) {
      if (use.kind == Statement::Kind::Use && !use.fragment)
        errors.error(use.loc) << "this uses a fragment that is null";
      if (use.fragment && seen.insert(use.fragment.get()).second &&
          checkFormals(*use.fragment, errors))
        pending.push_back(&use.fragment->body);
    });
  if (errors.hadError())
    return failure();
  RuleFile file;
  file.rules.push_back(std::move(rule));
  return add(file);
}

std::shared_ptr<const Fragment>
Loader::findFragment(StringRef name, StringRef file, Location loc) const {
  std::shared_ptr<const Fragment> found;
  SmallVector<StringRef> known, owners;
  for (const auto &[owner, table] : definitions) {
    if (!file.empty() && owner != file)
      continue;
    llvm::append_range(known, table.keys());
    if (table.contains(name)) {
      found = table.lookup(name);
      owners.push_back(owner);
    }
  }
  if (owners.size() == 1)
    return found;
  InFlightDiagnostic error = emitError(loc);
  if (found) {
    error << "several files define a fragment '" << name
          << "', so name one of them: " << llvm::join(owners, ", ");
    return nullptr;
  }
  error << "unknown fragment '" << name << "'";
  if (!file.empty())
    error << " in '" << file << "'";
  error << suggest(name, known);
  return nullptr;
}
