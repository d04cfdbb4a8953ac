// Short ways to write graphs of unregistered ops, and to see what rules do.

#ifndef FUSE_TEST_DRR_LANGUAGEFIXTURE_H
#define FUSE_TEST_DRR_LANGUAGEFIXTURE_H

#include "Fixture.h"
#include "llvm/ADT/StringExtras.h"

namespace fuse::drr {

class LanguageTest : public RuleTest {
protected:
  /// Expands lines such as `a b = split x {n = 2} : tensor<2xf32>`, between
  /// semicolons, to `t` ops. Names that no line defines are arguments. A type
  /// is f32 unless given; a line `x : type` gives an argument's.
  static std::string makeGraph(llvm::StringRef lines) {
    llvm::StringMap<std::string> types;
    std::vector<std::string> arguments;
    std::string body;
    for (llvm::StringRef line : llvm::split(lines, ';')) {
      auto [statement, stated] = line.trim().rsplit(" : ");
      std::string type = stated.empty() ? "f32" : stated.str();
      auto declare = [&](llvm::StringRef name, const std::string &itsType) {
        if (types.try_emplace(name, itsType).second)
          arguments.push_back(("%" + name + ": " + itsType).str());
      };
      if (!statement.contains(' ')) {
        declare(statement, type);
        continue;
      }
      llvm::StringRef head = statement.split('{').first;
      llvm::SmallVector<llvm::StringRef> results, words;
      if (head.contains('='))
        llvm::SplitString(head.split('=').first, results);
      llvm::SplitString(head.substr(head.find('=') + 1), words);
      std::vector<std::string> operandTypes;
      llvm::ArrayRef operands = llvm::ArrayRef(words).drop_front();
      for (llvm::StringRef operand : operands) {
        declare(operand, "f32");
        operandTypes.push_back(types[operand]);
      }
      for (llvm::StringRef result : results)
        types[result] = type;
      if (!results.empty())
        body += "%" + llvm::join(results, ", %") + " = ";
      body += "\"" + (words[0].contains('.') ? "" : std::string("t.")) +
              words[0].str() + "\"(" + (operands.empty() ? "" : "%") +
              llvm::join(operands, ", %") + ") " +
              statement.drop_front(head.size()).str() + " : (" +
              llvm::join(operandTypes, ", ") + ") -> (" +
              llvm::join(std::vector(results.size(), type), ", ") + ")\n";
    }
    return "func.func @f(" + llvm::join(arguments, ", ") + ") {\n" + body +
           "return\n}";
  }

  /// Checks that both drivers turn one graph into another.
  void expectRewrite(llvm::StringRef before, llvm::StringRef after) {
    EXPECT_EQ(rewrite(rules, makeGraph(before)),
              print(*parse(makeGraph(after))))
        << before.str();
  }

  void expectNoMatch(llvm::StringRef graph) { expectRewrite(graph, graph); }

  /// Checks that loading reports one error, and that it holds `message`.
  void expectError(llvm::StringRef text, const std::string &message) {
    EXPECT_TRUE(failed(RuleSet(&context).addText(text, "test.drr")));
    EXPECT_THAT(errors, testing::HasSubstr(message));
    EXPECT_EQ(llvm::count(errors, '\n'), 1) << errors;
    errors.clear();
  }

  RuleSet rules{&context};
};

} // namespace fuse::drr

#endif // FUSE_TEST_DRR_LANGUAGEFIXTURE_H
