// Two encoder layers of BERT-base's width, spelled out as an exporter writes them.
// fuse-demo generates the weights.

!tokens = tensor<?x?xi64, #pd.dims<batch, seq>>
!flags = tensor<?x?xf32, #pd.dims<batch, seq>>
!mask = tensor<?x1x1x?xf32, #pd.dims<batch, 1, 1, seq>>
!hidden = tensor<?x?x768xf32, #pd.dims<batch, seq, 768>>
!wide = tensor<?x?x3072xf32, #pd.dims<batch, seq, 3072>>
!split = tensor<?x?x12x64xf32, #pd.dims<batch, seq, 12, 64>>
!heads = tensor<?x12x?x64xf32, #pd.dims<batch, 12, seq, 64>>
!keys = tensor<?x12x64x?xf32, #pd.dims<batch, 12, 64, seq>>
!scores = tensor<?x12x?x?xf32, #pd.dims<batch, 12, seq, seq>>
!vector = tensor<768xf32>
!scalar = tensor<f32>

func.func @main(%tokens: !tokens {pd.name = "input_ids"}, %live: !tokens {pd.name = "attention_mask"})
    -> (!hidden {pd.name = "last_hidden_state"}) {
  %half = pd.full 0.5 : !scalar
  %one = pd.full 1.0 : !scalar
  %root2 = pd.full 1.4142135381698608 : !scalar
  %eight = pd.full 8.0 : !scalar
  %lowest = pd.full -3.4028234663852886e38 : !scalar

  %flags = pd.cast %live : (!tokens) -> !flags
  %padding = pd.subtract %one, %flags : (!scalar, !flags) -> !flags
  %penalty = pd.multiply %padding, %lowest : (!flags, !scalar) -> !flags
  %mask = pd.reshape %penalty : (!flags) -> !mask

  %table = pd.parameter "embeddings" : tensor<4096x768xf32>
  %embedded = pd.gather %table, %tokens axis 0 : (tensor<4096x768xf32>, !tokens) -> !hidden
  %norm.scale = pd.parameter "norm.scale" : !vector
  %norm.bias = pd.parameter "norm.bias" : !vector
  %norm = pd.layer_norm %embedded scale %norm.scale bias %norm.bias
      {epsilon = 1.0e-12, begin_norm_axis = 2} : (!hidden, !vector, !vector) -> !hidden

  // Layer 0: attention.
  %l0.q.weight = pd.parameter "l0.q.weight" : tensor<768x768xf32>
  %l0.q.bias = pd.parameter "l0.q.bias" : !vector
  %l0.q.product = pd.matmul %norm, %l0.q.weight : (!hidden, tensor<768x768xf32>) -> !hidden
  %l0.q = pd.add %l0.q.product, %l0.q.bias : (!hidden, !vector) -> !hidden
  %l0.q.split = pd.reshape %l0.q : (!hidden) -> !split
  %l0.q.heads = pd.transpose %l0.q.split perm [0, 2, 1, 3] : (!split) -> !heads
  %l0.k.weight = pd.parameter "l0.k.weight" : tensor<768x768xf32>
  %l0.k.bias = pd.parameter "l0.k.bias" : !vector
  %l0.k.product = pd.matmul %norm, %l0.k.weight : (!hidden, tensor<768x768xf32>) -> !hidden
  %l0.k = pd.add %l0.k.product, %l0.k.bias : (!hidden, !vector) -> !hidden
  %l0.k.split = pd.reshape %l0.k : (!hidden) -> !split
  %l0.k.heads = pd.transpose %l0.k.split perm [0, 2, 3, 1] : (!split) -> !keys
  %l0.v.weight = pd.parameter "l0.v.weight" : tensor<768x768xf32>
  %l0.v.bias = pd.parameter "l0.v.bias" : !vector
  %l0.v.product = pd.matmul %norm, %l0.v.weight : (!hidden, tensor<768x768xf32>) -> !hidden
  %l0.v = pd.add %l0.v.product, %l0.v.bias : (!hidden, !vector) -> !hidden
  %l0.v.split = pd.reshape %l0.v : (!hidden) -> !split
  %l0.v.heads = pd.transpose %l0.v.split perm [0, 2, 1, 3] : (!split) -> !heads
  %l0.scores = pd.matmul %l0.q.heads, %l0.k.heads : (!heads, !keys) -> !scores
  %l0.scaled = pd.divide %l0.scores, %eight : (!scores, !scalar) -> !scores
  %l0.masked = pd.add %l0.scaled, %mask : (!scores, !mask) -> !scores
  %l0.weights = pd.softmax %l0.masked axis 3 : (!scores) -> !scores
  %l0.mixed = pd.matmul %l0.weights, %l0.v.heads : (!scores, !heads) -> !heads
  %l0.split = pd.transpose %l0.mixed perm [0, 2, 1, 3] : (!heads) -> !split
  %l0.joined = pd.reshape %l0.split : (!split) -> !hidden
  %l0.out.weight = pd.parameter "l0.out.weight" : tensor<768x768xf32>
  %l0.out.bias = pd.parameter "l0.out.bias" : !vector
  %l0.out.product = pd.matmul %l0.joined, %l0.out.weight : (!hidden, tensor<768x768xf32>) -> !hidden
  %l0.out = pd.add %l0.out.product, %l0.out.bias : (!hidden, !vector) -> !hidden
  %l0.sum1 = pd.add %l0.out, %norm : (!hidden, !hidden) -> !hidden
  %l0.norm1.scale = pd.parameter "l0.norm1.scale" : !vector
  %l0.norm1.bias = pd.parameter "l0.norm1.bias" : !vector
  %l0.norm1 = pd.layer_norm %l0.sum1 scale %l0.norm1.scale bias %l0.norm1.bias
      {epsilon = 1.0e-12, begin_norm_axis = 2} : (!hidden, !vector, !vector) -> !hidden

  // Layer 0: feed-forward.
  %l0.up.weight = pd.parameter "l0.up.weight" : tensor<768x3072xf32>
  %l0.up.bias = pd.parameter "l0.up.bias" : tensor<3072xf32>
  %l0.up.product = pd.matmul %l0.norm1, %l0.up.weight : (!hidden, tensor<768x3072xf32>) -> !wide
  %l0.up = pd.add %l0.up.product, %l0.up.bias : (!wide, tensor<3072xf32>) -> !wide
  %l0.shrunk = pd.divide %l0.up, %root2 : (!wide, !scalar) -> !wide
  %l0.erf = pd.erf %l0.shrunk : !wide
  %l0.step = pd.add %l0.erf, %one : (!wide, !scalar) -> !wide
  %l0.doubled = pd.multiply %l0.up, %l0.step : (!wide, !wide) -> !wide
  %l0.gelu = pd.multiply %l0.doubled, %half : (!wide, !scalar) -> !wide
  %l0.down.weight = pd.parameter "l0.down.weight" : tensor<3072x768xf32>
  %l0.down.bias = pd.parameter "l0.down.bias" : !vector
  %l0.down.product = pd.matmul %l0.gelu, %l0.down.weight : (!wide, tensor<3072x768xf32>) -> !hidden
  %l0.down = pd.add %l0.down.product, %l0.down.bias : (!hidden, !vector) -> !hidden
  %l0.sum2 = pd.add %l0.down, %l0.norm1 : (!hidden, !hidden) -> !hidden
  %l0.norm2.scale = pd.parameter "l0.norm2.scale" : !vector
  %l0.norm2.bias = pd.parameter "l0.norm2.bias" : !vector
  %l0.norm2 = pd.layer_norm %l0.sum2 scale %l0.norm2.scale bias %l0.norm2.bias
      {epsilon = 1.0e-12, begin_norm_axis = 2} : (!hidden, !vector, !vector) -> !hidden

  // Layer 1: attention.
  %l1.q.weight = pd.parameter "l1.q.weight" : tensor<768x768xf32>
  %l1.q.bias = pd.parameter "l1.q.bias" : !vector
  %l1.q.product = pd.matmul %l0.norm2, %l1.q.weight : (!hidden, tensor<768x768xf32>) -> !hidden
  %l1.q = pd.add %l1.q.product, %l1.q.bias : (!hidden, !vector) -> !hidden
  %l1.q.split = pd.reshape %l1.q : (!hidden) -> !split
  %l1.q.heads = pd.transpose %l1.q.split perm [0, 2, 1, 3] : (!split) -> !heads
  %l1.k.weight = pd.parameter "l1.k.weight" : tensor<768x768xf32>
  %l1.k.bias = pd.parameter "l1.k.bias" : !vector
  %l1.k.product = pd.matmul %l0.norm2, %l1.k.weight : (!hidden, tensor<768x768xf32>) -> !hidden
  %l1.k = pd.add %l1.k.product, %l1.k.bias : (!hidden, !vector) -> !hidden
  %l1.k.split = pd.reshape %l1.k : (!hidden) -> !split
  %l1.k.heads = pd.transpose %l1.k.split perm [0, 2, 3, 1] : (!split) -> !keys
  %l1.v.weight = pd.parameter "l1.v.weight" : tensor<768x768xf32>
  %l1.v.bias = pd.parameter "l1.v.bias" : !vector
  %l1.v.product = pd.matmul %l0.norm2, %l1.v.weight : (!hidden, tensor<768x768xf32>) -> !hidden
  %l1.v = pd.add %l1.v.product, %l1.v.bias : (!hidden, !vector) -> !hidden
  %l1.v.split = pd.reshape %l1.v : (!hidden) -> !split
  %l1.v.heads = pd.transpose %l1.v.split perm [0, 2, 1, 3] : (!split) -> !heads
  %l1.scores = pd.matmul %l1.q.heads, %l1.k.heads : (!heads, !keys) -> !scores
  %l1.scaled = pd.divide %l1.scores, %eight : (!scores, !scalar) -> !scores
  %l1.masked = pd.add %l1.scaled, %mask : (!scores, !mask) -> !scores
  %l1.weights = pd.softmax %l1.masked axis 3 : (!scores) -> !scores
  %l1.mixed = pd.matmul %l1.weights, %l1.v.heads : (!scores, !heads) -> !heads
  %l1.split = pd.transpose %l1.mixed perm [0, 2, 1, 3] : (!heads) -> !split
  %l1.joined = pd.reshape %l1.split : (!split) -> !hidden
  %l1.out.weight = pd.parameter "l1.out.weight" : tensor<768x768xf32>
  %l1.out.bias = pd.parameter "l1.out.bias" : !vector
  %l1.out.product = pd.matmul %l1.joined, %l1.out.weight : (!hidden, tensor<768x768xf32>) -> !hidden
  %l1.out = pd.add %l1.out.product, %l1.out.bias : (!hidden, !vector) -> !hidden
  %l1.sum1 = pd.add %l1.out, %l0.norm2 : (!hidden, !hidden) -> !hidden
  %l1.norm1.scale = pd.parameter "l1.norm1.scale" : !vector
  %l1.norm1.bias = pd.parameter "l1.norm1.bias" : !vector
  %l1.norm1 = pd.layer_norm %l1.sum1 scale %l1.norm1.scale bias %l1.norm1.bias
      {epsilon = 1.0e-12, begin_norm_axis = 2} : (!hidden, !vector, !vector) -> !hidden

  // Layer 1: feed-forward.
  %l1.up.weight = pd.parameter "l1.up.weight" : tensor<768x3072xf32>
  %l1.up.bias = pd.parameter "l1.up.bias" : tensor<3072xf32>
  %l1.up.product = pd.matmul %l1.norm1, %l1.up.weight : (!hidden, tensor<768x3072xf32>) -> !wide
  %l1.up = pd.add %l1.up.product, %l1.up.bias : (!wide, tensor<3072xf32>) -> !wide
  %l1.shrunk = pd.divide %l1.up, %root2 : (!wide, !scalar) -> !wide
  %l1.erf = pd.erf %l1.shrunk : !wide
  %l1.step = pd.add %l1.erf, %one : (!wide, !scalar) -> !wide
  %l1.doubled = pd.multiply %l1.up, %l1.step : (!wide, !wide) -> !wide
  %l1.gelu = pd.multiply %l1.doubled, %half : (!wide, !scalar) -> !wide
  %l1.down.weight = pd.parameter "l1.down.weight" : tensor<3072x768xf32>
  %l1.down.bias = pd.parameter "l1.down.bias" : !vector
  %l1.down.product = pd.matmul %l1.gelu, %l1.down.weight : (!wide, tensor<3072x768xf32>) -> !hidden
  %l1.down = pd.add %l1.down.product, %l1.down.bias : (!hidden, !vector) -> !hidden
  %l1.sum2 = pd.add %l1.down, %l1.norm1 : (!hidden, !hidden) -> !hidden
  %l1.norm2.scale = pd.parameter "l1.norm2.scale" : !vector
  %l1.norm2.bias = pd.parameter "l1.norm2.bias" : !vector
  %l1.norm2 = pd.layer_norm %l1.sum2 scale %l1.norm2.scale bias %l1.norm2.bias
      {epsilon = 1.0e-12, begin_norm_axis = 2} : (!hidden, !vector, !vector) -> !hidden
  return %l1.norm2 : !hidden
}
