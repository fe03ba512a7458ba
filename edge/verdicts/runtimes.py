"""The three inference runtimes behind one call. Each is imported only when it is chosen."""

import os
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stroke_eit.errors import InputError, install_command

Network = Callable[[NDArray[np.float32]], NDArray[np.float32]]
"""(1, features) to (1, outputs)."""

# Each runtime's module, and the kind of file that it runs.
RUNTIMES = {
    "onnxruntime": ("onnxruntime", "onnx"),
    "litert": ("ai_edge_litert.interpreter", "tflite"),
    "tflite-runtime": ("tflite_runtime.interpreter", "tflite"),
}


def file_kind(runtime: str) -> str:
    if runtime not in RUNTIMES:
        raise InputError(f"there is no runtime {runtime!r}; choose from {', '.join(RUNTIMES)}")
    return RUNTIMES[runtime][1]


def open_network(runtime: str, model: bytes) -> Network:
    name, kind = RUNTIMES[runtime]
    try:
        module = import_module(name)
    except ImportError as error:
        raise InputError(f"{runtime} is not installed: run  {install_command(runtime)}") from error
    try:
        if kind == "onnx":
            return _open_onnx(module, model)
        interpreter = module.Interpreter(model_content=model, num_threads=1)
        interpreter.allocate_tensors()
    except Exception as error:  # the runtimes' own errors share no narrower base
        raise InputError(f"{runtime} cannot load the model: {error}") from error
    entry, result = interpreter.get_input_details()[0]["index"], interpreter.get_output_details()[0]["index"]

    def run(features: NDArray[np.float32]) -> NDArray[np.float32]:
        interpreter.set_tensor(entry, features)
        interpreter.invoke()
        return interpreter.get_tensor(result)

    return run


def _open_onnx(onnxruntime: Any, model: bytes) -> Network:
    """Its input and its first output of floats, whatever they are named."""
    # One thread: the networks are small, and idle threads would spin.
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    # Weights in other files would be sought in the working folder, outside the bundle and its checksums.
    options.add_session_config_entry("session.model_external_initializers_file_folder_path", os.devnull)
    options.log_severity_level = 4  # it raises what it would log
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    entry = session.get_inputs()[0].name
    if not (results := [each.name for each in session.get_outputs() if each.type == "tensor(float)"][:1]):
        raise InputError("none of its outputs is a float32 tensor")
    return lambda features: session.run(results, {entry: features})[0]
