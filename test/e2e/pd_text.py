"""Writes functions of the pd dialect as text."""

import numpy as np
from graph import BF16

ELEMENTS = {
    np.float64: "f64",
    np.float32: "f32",
    np.float16: "f16",
    BF16: "bf16",
    np.int32: "i32",
    np.int64: "i64",
}


def tensor_type(shape, dtype=np.float32):
    """A size that is a string is a symbol."""
    sizes = "".join("?x" if isinstance(size, str) else f"{size}x" for size in shape)
    symbolic = f", #pd.dims<{', '.join(map(str, shape))}>" if "?" in sizes else ""
    return f"tensor<{sizes}{ELEMENTS[dtype]}{symbolic}>"


def function(inputs, outputs, body):
    """`inputs` and `outputs` give the type of each value, by its name."""
    arguments = [f'%{name}: {kind} {{pd.name = "{name}"}}' for name, kind in inputs.items()]
    results = [f'{kind} {{pd.name = "{name}"}}' for name, kind in outputs.items()]
    return f"""
    func.func @main({", ".join(arguments)}) -> ({", ".join(results)}) {{
      {body}
      return {", ".join(f"%{name}" for name in outputs)} : {", ".join(outputs.values())}
    }}"""
