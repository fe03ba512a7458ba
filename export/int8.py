"""The weights of linear layers in eight bits, with one scale for each output.

Activations and fitted matrices stay in float, since the features span too many decades.
"""

import numpy as np
import onnx
from ai_edge_quantizer import qtyping, quantizer, recipe_manager
from onnx import helper, numpy_helper

from stroke_eit.export.convert import quietly


def quantised(name: str, model: bytes) -> bytes:
    return _onnx(model) if name.endswith(".onnx") else _tflite(model)


def _onnx(content: bytes) -> bytes:
    model = onnx.load_from_string(content)
    graph = model.graph
    for stored in [
        each for each in graph.initializer if each.name.endswith(".weight") and len(each.dims) == 2
    ]:
        weights, name = numpy_helper.to_array(stored), stored.name
        scale = np.abs(weights).max(axis=1) / 127 + np.float32(1e-20)
        graph.initializer.remove(stored)
        graph.initializer.append(
            numpy_helper.from_array(np.rint(weights / scale[:, None]).astype("i1"), f"{name}.int8")
        )
        graph.initializer.append(numpy_helper.from_array(scale, f"{name}.scale"))
        graph.node.insert(
            0, helper.make_node("DequantizeLinear", [f"{name}.int8", f"{name}.scale"], [name], axis=0)
        )
    return model.SerializeToString()


def _tflite(content: bytes) -> bytes:
    recipe = recipe_manager.RecipeManager()
    recipe.add_weight_only_config(r"linear\.Linear", qtyping.TFLOperationName.FULLY_CONNECTED, num_bits=8)
    with quietly():
        return bytes(
            quantizer.Quantizer(bytearray(content), recipe.get_quantization_recipe())
            .quantize()
            .quantized_model
        )
