// RUN: fuse-opt --split-input-file --verify-diagnostics %s | fuse-opt --split-input-file | FileCheck %s

!q = tensor<1x5x4x8xf32>
!k = tensor<1x7x2x8xf32>
// CHECK-LABEL: @steps(
// CHECK-NEXT: pd.mask_step "cast" {dtype = f16}
// CHECK-NEXT: pd.mask_step "add" %arg2 : tensor<7xf32> plus %arg2 : tensor<7xf32> where %arg3 : tensor<5x1xi1> then %0 {first = #pd.dim<-2>, negated = true}
// CHECK-NEXT: pd.mask_step "reshape" then %1 {shape = #pd.dims<4, 5, 7>}
func.func @steps(%q: !q, %k: !k, %bias: tensor<7xf32>, %live: tensor<5x1xi1>) -> !q {
  %0 = pd.mask_step "cast" {dtype = f16}
  %1 = pd.mask_step "add" %bias : tensor<7xf32> plus %bias : tensor<7xf32> where %live : tensor<5x1xi1> then %0 {first = #pd.dim<-2>, negated = true}
  %2 = pd.mask_step "reshape" then %1 {shape = #pd.dims<4, 5, 7>}
  %3 = pd.flash_attn %q, %k, %k mask %2 {scale = 1.0} : (!q, !k, !k, !pd.mask) -> !q
  return %3 : !q
}

// -----

// expected-error @below {{has unknown kind 'sub'}}
%0 = pd.mask_step "sub"

// -----

// expected-error @below {{of kind 'fill' needs a value}}
%0 = pd.mask_step "fill"

// -----

// expected-error @below {{of kind 'tanh' cannot have a band}}
%0 = pd.mask_step "tanh" {last = #pd.dim<0>}

// -----

func.func @broadcast(%x: tensor<4x6xf32>, %bias: tensor<4xf32>) {
  %0 = pd.mask_step "add" %bias : tensor<4xf32>
  // expected-error @below {{mask is [4], which does not broadcast to the scores, [4, 6]}}
  %1 = pd.apply_mask %x, %0 : (tensor<4x6xf32>, !pd.mask) -> tensor<4x6xf32>
  return
}

// -----

func.func @rows(%x: tensor<4x6xf32>) {
  // expected-error @below {{cannot reshape the rows of scores [4, 6] to [6, 4]}}
  %0 = pd.apply_mask %x : (tensor<4x6xf32>) -> tensor<6x4xf32>
  return
}

// -----

func.func @argument(%x: tensor<4x6xf32>, %mask: !pd.mask) {
  // expected-error @below {{needs a mask that 'pd.mask_step' defines}}
  %0 = pd.apply_mask %x, %mask : (tensor<4x6xf32>, !pd.mask) -> tensor<4x6xf32>
  return
}

// -----

%x = pd.full 0.0 : tensor<4x6xf32>
%0 = pd.mask_step "tanh" then %0
// expected-error @below {{has a mask whose steps form a cycle}}
%1 = pd.apply_mask %x, %0 : (tensor<4x6xf32>, !pd.mask) -> tensor<4x6xf32>
