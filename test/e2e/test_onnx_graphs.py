"""If, local functions, sequences and unknown ops."""

import pytest
from graph import Graph, random
from onnx import AttributeProto, TensorProto, helper

pytestmark = pytest.mark.host


def branch(g, build):
    """Moves the nodes that `build` adds into a subgraph. Its initializers stay outside."""
    outer, g.nodes = g.nodes, list(g.nodes)
    result = g.Identity(build(), name=f"branch{len(g.initializers)}_{len(g.nodes)}")
    inner, g.nodes = g.nodes[len(outer) :], outer
    return helper.make_graph(inner, "branch", [], [helper.make_empty_tensor_value_info(result)])


def choose(g, condition, if_true, if_false):
    then, otherwise = branch(g, if_true), branch(g, if_false)
    return g.If(condition, then_branch=then, else_branch=otherwise, name=f"if{len(g.nodes)}")


def test_if_on_shapes(fuse, rng):
    g = Graph()
    x = g.input("x", ["n", 3])
    g.output(choose(g, g.Equal(g.size(x, 1), 3), lambda: g.Neg(x), lambda: g.Hardmax(x)))
    g.output(choose(g, g.Greater(g.size(x, 0), 1), lambda: g.Exp(x), lambda: g.Add(x, 1.0)))
    fuse.check(g, [g.feed(rng, n=1), g.feed(rng, n=2)])


@pytest.mark.parametrize("compare", ["Equal", "Less", "LessOrEqual", "Greater"])
def test_if_on_shapes_that_changes_the_rank(fuse, rng, compare):
    g = Graph()
    x = g.input("x", ["n", 3])
    g.output(choose(g, g.node(compare, g.size(x, 0), 2), lambda: g.Reshape(x, [-1]), lambda: x))
    fuse.check(g, [g.feed(rng, n=3)])
    fuse.check_each(g, [g.feed(rng, n=1), g.feed(rng, n=2)])


def test_if_on_data(fuse, rng):
    g = Graph()
    x, flag = g.input("x", ["n"]), g.input("flag", [], bool)
    g.output(choose(g, flag, lambda: g.Log(g.Abs(x)), lambda: g.Mul(x, g.Gather([1.0, 2.0], 1))))
    inputs = g.feed(rng, n=3)
    fuse.check(g, [inputs, inputs | {"flag": (~inputs["flag"])[...]}])


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda g: g.Concat("i", "i", axis=0), "data decides between the shapes [4] and [2]"),
        (lambda g: g.Gather("i", "i"), "'pd.gather' in one of them can fail"),
        (lambda g: g.Div("i", "i"), "'pd.divide' in one of them can fail"),
    ],
)
def test_if_that_a_select_cannot_replace(fuse, rng, build, cause):
    g = Graph()
    g.input("i", [2], "i8")
    g.output(choose(g, g.input("flag", [], bool), lambda: build(g), lambda: "i"))
    error = fuse.run_error(g, g.feed(rng))
    assert "If node" in error and cause in error


def test_sequences(fuse, rng):
    g = Graph()
    x = g.input("x", ["n", 5])
    pairs, columns = g.SplitToSequence(x, 2, axis=1), g.SplitToSequence(x, axis=-1, keepdims=0)
    rows = g.SplitToSequence(x, g.Concat([1], g.Sub(g.size(x, 0), 1), axis=0))
    g.output(g.SequenceAt(pairs, -1), g.SequenceAt(rows, 1), g.SequenceLength(columns))
    g.output(g.ConcatFromSequence(columns, axis=0, new_axis=1))
    grown = g.SequenceInsert(g.SequenceInsert(g.SequenceEmpty(), x), g.Neg(x), 0)
    g.output(*(g.ConcatFromSequence(s, axis=1) for s in (grown, g.SequenceConstruct(x, x))))
    fuse.check(g, [g.feed(rng, n=3)])
    assert "is a sequence" in fuse.run_error(g.output(pairs), g.feed(rng, n=3))


def test_sizes_through_floats(fuse, rng):
    g = Graph()
    size = g.cast(g.size(g.input("x", ["n"]), 0), "f4")
    for count in (size, g.Ceil(g.Div(size, 3.0)), g.Floor(g.Mul(size, 0.75)), g.Div(size, 7.0)):
        g.output(g.ConstantOfShape(g.cast(count, "i8")))
    fuse.check(g, [g.feed(rng, n=n) for n in (1, 6, 7, 21)])


def add_function(g, name, inputs, nodes, **options):
    opsets = [helper.make_opsetid("", g.opset), helper.make_opsetid("local", 1)]
    g.functions.append(helper.make_function("local", name, inputs, ["y"], nodes, opsets, **options))


def refer(node, name, target):
    node.attribute.add(name=name, ref_attr_name=target, type=AttributeProto.FLOAT)
    return node


def test_local_functions(fuse, rng):
    g = Graph()
    leak = refer(helper.make_node("LeakyRelu", ["x"], ["leaked"]), "alpha", "slope")
    body = [leak, helper.make_node("Clip", ["leaked", "", "most"], ["y"])]
    default = [helper.make_attribute("slope", 0.5)]
    add_function(g, "Inner", ["x", "most"], body, attribute_protos=default)
    add_function(g, "Inner", ["x"], [helper.make_node("Sin", ["x"], ["y"])], overload="sine")
    call = refer(helper.make_node("Inner", ["x"], ["y"], domain="local"), "slope", "outer")
    add_function(g, "Outer", ["x"], [call], attributes=["outer"])
    x = g.input("x", ["n"])
    g.output(g.Inner(x, 0.1, domain="local"), g.Outer(x, outer=3.0, domain="local"))
    g.output(g.Inner(x, domain="local"))
    g.nodes[-1].overload = "sine"
    fuse.check(g, [g.feed(rng, n=9)])


def test_recursive_function(fuse, rng):
    g = Graph()
    add_function(g, "Again", ["x"], [helper.make_node("Again", ["x"], ["y"], domain="local")])
    g.output(g.Again(g.input("x", [2]), domain="local"))
    assert "Again node 'y': calls itself" in fuse.run_error(g, g.feed(rng))


@pytest.mark.parametrize("shape", [None, ["n", 4], ["rows", "columns"]])
def test_the_rest_fuses_around_an_unknown_op(fuse, rng, shape):
    g = Graph()
    x = g.input("x", ["n", 4])

    def linear(x):
        return g.Add(g.MatMul(x, random(rng, [4, 4])), random(rng, [4]))

    unknown = g.Mystery(linear(x), domain="com.example")
    if shape:
        g.value_info.append(helper.make_tensor_value_info(unknown, TensorProto.FLOAT, shape))
    g.output(g.Add(linear(unknown), x), g.Reshape(x, g.cast(unknown, "i8")))
    fused = fuse.fused_text(g)
    assert fused.count("pd.fused_gemm_epilogue") == 2
    assert 'pd.opaque "com.example::Mystery"' in fused
    assert fuse.run_error(g, g.feed(rng, n=2)).endswith("unsupported op 'com.example::Mystery'")


def test_unknown_op_that_only_decides_a_shape(fuse, rng):
    g = Graph()
    g.output(g.Shape(g.NonZero(g.input("x", [2, 3]))))
    assert "unsupported op 'NonZero'" in fuse.run_error(g, g.feed(rng))
