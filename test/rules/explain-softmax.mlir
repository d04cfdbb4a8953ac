// Every softmax that is left gets a reason, at its own line.
// RUN: fuse-opt --fuse=explain %s -o /dev/null 2>&1 | grep remark: | FileCheck %s

!x = tensor<2x6x6xf32>

func.func @alone(%x: !x) -> !x {
  // CHECK: :[[@LINE+1]]:{{.*}} AttentionSoftmax {{.*}}feeds_product(weights)
  %0 = pd.softmax %x axis 2 : (!x) -> !x
  return %0 : !x
}

func.func @no_first_product(%x: !x) -> !x {
  // CHECK: :[[@LINE+1]]:{{.*}} AttentionSoftmax {{.*}}comes_from_product(scores)
  %0 = pd.softmax %x axis 2 : (!x) -> !x
  %1 = pd.matmul %0, %x : (!x, !x) -> !x
  return %1 : !x
}

func.func @over_the_queries(%x: !x) -> !x {
  %0 = pd.matmul %x, %x : (!x, !x) -> !x
  // CHECK: :[[@LINE+1]]:{{.*}} AttentionSoftmax {{.*}}is_last_axis(scores, $axis)
  %1 = pd.softmax %0 axis 1 : (!x) -> !x
  %2 = pd.matmul %1, %x : (!x, !x) -> !x
  return %2 : !x
}

func.func @weights_are_a_result(%x: !x) -> (!x, !x) {
  %0 = pd.matmul %x, %x : (!x, !x) -> !x
  // CHECK: :[[@LINE+1]]:{{.*}} Attention {{.*}} is also used by func.return
  %1 = pd.softmax %0 axis 2 : (!x) -> !x
  %2 = pd.matmul %1, %x : (!x, !x) -> !x
  return %1, %2 : !x, !x
}

func.func @masked_scores_are_a_result(%x: !x) -> (!x, !x) {
  %0 = pd.matmul %x, %x : (!x, !x) -> !x
  %1 = pd.add %0, %x : (!x, !x) -> !x
  // CHECK: ArithmeticStep {{.*}} is also used by func.return
  // CHECK: :[[@LINE+1]]:{{.*}} Attention {{.*}}pd.add
  %2 = pd.softmax %1 axis 2 : (!x) -> !x
  %3 = pd.matmul %2, %x : (!x, !x) -> !x
  return %1, %3 : !x, !x
}

func.func @weights_are_changed(%x: !x) -> !x {
  %0 = pd.matmul %x, %x : (!x, !x) -> !x
  // CHECK: :[[@LINE+1]]:{{.*}} Attention {{.*}}pd.matmul
  %1 = pd.softmax %0 axis 2 : (!x) -> !x
  %2 = pd.multiply %1, %x : (!x, !x) -> !x
  %3 = pd.matmul %2, %x : (!x, !x) -> !x
  return %3 : !x
}
