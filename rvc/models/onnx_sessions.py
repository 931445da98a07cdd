"""Opening an ONNX model on the best provider that is installed."""

from collections.abc import Iterator, Sequence
from typing import Any

from rvc.core.errors import VoiceError, is_out_of_memory

_CPU = "CPUExecutionProvider"
_ACCELERATORS = {
    "cuda": ("CUDAExecutionProvider", "DmlExecutionProvider"),
    "mps": ("CoreMLExecutionProvider",),
    "auto": ("CUDAExecutionProvider", "DmlExecutionProvider", "CoreMLExecutionProvider"),
}


def choose_providers(device: str, installed: Sequence[str]) -> list[Any]:
    """The CPU always comes last, and takes the operators that an accelerator lacks."""
    kind, _, number = device.partition(":")
    best = next((name for name in _ACCELERATORS.get(kind, ()) if name in installed), None)
    if best == "CUDAExecutionProvider":
        # The default search times every algorithm again for each new length.
        options = {"device_id": int(number or 0), "cudnn_conv_algo_search": "HEURISTIC"}
        return [(best, options), _CPU]
    return [best, _CPU] if best else [_CPU]


def import_onnxruntime() -> Any:
    """`rvc` turns its telemetry off by a variable, which its builds for Windows do not read."""
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    return onnxruntime


def open_session(model: bytes, file_name: str, device: str = "auto") -> Any:
    """Open a stranger's model, which has to hold all of its weights itself."""
    import torch  # whose CUDA libraries onnxruntime then finds loaded

    _check_self_contained(model, file_name)
    onnxruntime = import_onnxruntime()
    providers = choose_providers(device, onnxruntime.get_available_providers())
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.intra_op_num_threads = torch.get_num_threads()
    # Lengths vary, so planned memory is never reused; DirectML also forbids it.
    options.enable_mem_pattern = options.enable_cpu_mem_arena = False
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    try:
        return onnxruntime.InferenceSession(model, options, providers)
    except Exception as error:  # Its errors share no base class.
        if is_out_of_memory(error):
            raise
        raise _cannot_run(file_name, error) from error


def _check_self_contained(model: bytes, file_name: str) -> None:
    """onnxruntime would read any file that a tensor names, even in a model given as bytes."""
    import onnx
    from google.protobuf.message import DecodeError

    try:
        parts = list(_parts(onnx.load_from_string(model)))
    except DecodeError as error:
        raise _cannot_run(file_name, error) from error
    for part in parts:
        if isinstance(part, onnx.TensorProto) and part.data_location == part.EXTERNAL:
            raise VoiceError(
                "{name} keeps its weights in other files, which are never opened. Export it again "
                "as a single file.",
                name=file_name,
            )
        # The first opens another file too, and the second grows to whatever size it states.
        is_context = isinstance(part, onnx.NodeProto) and part.op_type == "EPContext"
        if is_context or isinstance(part, onnx.SparseTensorProto):
            raise _cannot_run(file_name, "EPContext" if is_context else "SparseTensor")


def _parts(part: Any) -> Iterator[Any]:
    """Tensors also lie in attributes, subgraphs and functions."""
    yield part
    for field in part.DESCRIPTOR.fields:
        if field.message_type:
            value = getattr(part, field.name)
            is_single = hasattr(value, "DESCRIPTOR")
            for inner in [value] * part.HasField(field.name) if is_single else value:
                yield from _parts(inner)


def _cannot_run(file_name: str, error: object) -> VoiceError:
    return VoiceError(
        "{name} is not an ONNX model that can run here ({cause}). Download it again, or try "
        "the device cpu.",
        name=file_name,
        cause=str(error).partition("\n")[0][:200],
    )
