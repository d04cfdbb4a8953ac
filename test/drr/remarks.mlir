// DEFINE: %{options} =
// DEFINE: %{run} = fuse-opt %s --drr-apply="rules=%S/Inputs/explain.drr %{options}"

// REDEFINE: %{options} = statistics
// RUN: %{run} 2>&1 | FileCheck %s --check-prefix=COUNTS
// COUNTS: remark: Fma fired 1 time{{$}}
// COUNTS: remark: ExpOfLog fired 2 times
// COUNTS: remark: Double fired 0 times

// A dry run lists the match that the first one enables, and changes nothing.
// REDEFINE: %{options} = dry-run
// RUN: %{run} 2>%t.remarks >%t.dry
// RUN: FileCheck %s --check-prefix=DRY --input-file=%t.remarks
// RUN: fuse-opt %s | diff - %t.dry
// DRY-DAG: remarks.mlir:[[#]]:8: remark: Fma matches
// DRY-DAG: remarks.mlir:[[#]]:8: remark: ExpOfLog matches
// DRY-DAG: remark: ExpOfLog matches

// REDEFINE: %{options} = disable=Fma,Double explain
// RUN: %{run} 2>&1 | FileCheck %s --check-prefix=OFF --implicit-check-not=Fma --implicit-check-not=Double
// OFF: func.func @main
// OFF: arith.mulf
// OFF-NOT: math.exp

// REDEFINE: %{options} = disable=ExpOfLg
// RUN: not %{run} 2>&1 | FileCheck %s --check-prefix=TYPO
// TYPO: error: there is no rule 'ExpOfLg' to disable; did you mean 'ExpOfLog'?

// REDEFINE: %{options} = explain statistics
// RUN: %{run} --remarks-filter-missed='drr/Doub.*' 2>&1 | FileCheck %s --check-prefix=FILTER --implicit-check-not=remark:
// FILTER: remark: [Missed] Double | Category:drr/Double | Function=main |
// FILTER-SAME: is 3, expected 2

// A filter that selects a rule with nothing to say silences the others too.
// RUN: %{run} --remarks-filter-missed='drr/Min' 2>&1 | not grep remark:

// RUN: %{run} --remarks-filter='drr/.*' --remark-format=yaml --remarks-output-file=%t.yaml -o /dev/null
// RUN: FileCheck %s --check-prefix=YAML --input-file=%t.yaml
// YAML: --- !Missed
// YAML-NEXT: Pass: 'drr/Double'
// YAML-NEXT: Name: Double
// YAML: Function: main
// YAML: Found: 1 of 1 op
// YAML-NEXT: Reason: {{.*}} is 3, expected 2
// YAML: --- !Analysis
// YAML: Fired: '1'

// Any one op of a built-in rule is not a near miss.
// RUN: fuse-opt %s --fuse=explain 2>&1 | not grep remark:

func.func @main(%x: f32, %i: i32, %t: tensor<4xf32>) -> (f32, f32, i32, f32, tensor<2x2xf32>) {
  %0 = arith.mulf %x, %x : f32
  %1 = arith.addf %0, %x : f32
  %2 = math.log %x : f32
  %3 = math.exp %2 : f32
  %4 = math.log %3 : f32
  %5 = math.exp %4 : f32
  %6 = arith.negf %5 : f32
  %c = arith.constant 3 : i32
  %7 = arith.muli %i, %c : i32
  %8 = math.sin %x : f32
  %9 = pd.reshape %t : (tensor<4xf32>) -> tensor<2x2xf32>
  return %1, %6, %7, %8, %9 : f32, f32, i32, f32, tensor<2x2xf32>
}
