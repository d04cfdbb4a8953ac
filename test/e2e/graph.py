"""Builds ONNX models, and inputs for them."""

import ml_dtypes
import numpy as np
import onnxruntime
from onnx import helper, numpy_helper

BF16 = ml_dtypes.bfloat16
FLOATS = [np.float32, np.float16, BF16, np.float64]
INTEGERS = [np.int8, np.int16, np.int32, np.int64, np.uint8, np.uint16, np.uint32, np.uint64]
END = np.iinfo(np.int64).max


def onnx_type(dtype):
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


class Graph:
    """`g.Add(x, 1.0)` adds a node and returns the name of its value.

    An operand that is not a name becomes an initializer, and Python's floats take `dtype`.
    """

    def __init__(self, dtype=np.float32, opset=20):
        self.dtype, self.opset = dtype, opset
        self.nodes, self.initializers, self.outputs = [], [], []
        self.inputs = {}
        self.functions, self.value_info = [], []

    def input(self, name, shape, dtype=None):
        self.inputs[name] = (shape, dtype or self.dtype)
        return name

    def constant(self, value, name=None):
        array = np.asarray(value)
        if array.dtype == np.float64 and not isinstance(value, np.ndarray | np.generic):
            array = array.astype(self.dtype)
        name = name or f"constant{len(self.initializers)}"
        self.initializers.append(numpy_helper.from_array(array, name))
        return name

    def node(self, op, *operands, results=1, name=None, **attributes):
        operands = [x if isinstance(x, str) else self.constant(x) for x in operands]
        name = name or f"{op}{len(self.nodes)}"
        names = [name] if results == 1 else [f"{name}_{i}" for i in range(results)]
        self.nodes.append(helper.make_node(op, operands, names, **attributes))
        return name if results == 1 else names

    def __getattr__(self, op):
        if not op[0].isupper():
            raise AttributeError(op)
        return lambda *operands, **attributes: self.node(op, *operands, **attributes)

    def cast(self, x, dtype):
        return self.Cast(x, to=onnx_type(dtype))

    def size(self, x, axis):
        """A size as a list of one element."""
        return self.Gather(self.Shape(x), [axis])

    def output(self, *names):
        self.outputs += names
        return self

    def model(self):
        inputs = [
            helper.make_tensor_value_info(name, onnx_type(dtype), shape)
            for name, (shape, dtype) in self.inputs.items()
        ]
        outputs = [helper.make_empty_tensor_value_info(name) for name in self.outputs]
        graph = helper.make_graph(
            self.nodes, "test", inputs, outputs, self.initializers, value_info=self.value_info
        )
        domains = sorted({node.domain for node in self.nodes} - {""})
        opsets = [helper.make_opsetid("", self.opset)]
        opsets += [helper.make_opsetid(domain, 1) for domain in domains]
        return helper.make_model(
            graph, opset_imports=opsets, ir_version=10, functions=self.functions
        )

    def feed(self, rng, **sizes):
        """Random inputs, with these values for the symbols."""
        return {
            name: random(rng, [sizes.get(size, size) for size in shape], dtype)
            for name, (shape, dtype) in self.inputs.items()
        }

    def expected(self, inputs):
        """What onnxruntime computes with its optimizations off."""
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.log_severity_level = 3
        options.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(self.model().SerializeToString(), options)
        return dict(zip(self.outputs, session.run(self.outputs, inputs), strict=True))


def random(rng, shape, dtype=np.float32):
    """Integers are 0 or 1, so they are valid as indices and masks."""
    values = rng.standard_normal(shape) if dtype in FLOATS else rng.integers(0, 2, shape)
    return np.asarray(values).astype(dtype)
