add_library(FuseDRR STATIC
  lib/Attributes.cpp
  lib/Compiler.cpp
  lib/Conditions.cpp
  lib/Datum.cpp
  lib/Dimensions.cpp
  lib/Driver.cpp
  lib/Evaluate.cpp
  lib/Lexer.cpp
  lib/Match.cpp
  lib/Matcher.cpp
  lib/Natives.cpp
  lib/OpInfo.cpp
  lib/OpOrder.cpp
  lib/Parser.cpp
  lib/Patterns.cpp
  lib/Placement.cpp
  lib/Print.cpp
  lib/ResultBuilder.cpp
  lib/Rewriter.cpp
  lib/RuleBuilder.cpp
  lib/RuleIndex.cpp
  lib/RuleSet.cpp
  lib/Scope.cpp
  lib/SetChecks.cpp
  lib/SourceAnalysis.cpp)
target_include_directories(FuseDRR PUBLIC include)
fuse_use_mlir(FuseDRR)
