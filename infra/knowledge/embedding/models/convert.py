"""Turn a BERT or XLM-RoBERTa checkpoint into an 8-bit ONNX graph, without torch.

The graph reads one unpadded text. An encoder gives its token vectors, a classifier its logits.
"""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper
from safetensors import SafetensorError, safe_open

_RUNTIME = "com.microsoft"
# With all eight bits, sums of products overflow on processors that lack VNNI.
_WEIGHT_LEVELS = 63


class Unconvertible(Exception):
    """The message says why."""


def convert(config_file: Path, weights_file: Path) -> bytes:
    try:
        config = json.loads(config_file.read_bytes())
        if config["model_type"] not in ("bert", "xlm-roberta") or config["hidden_act"] != "gelu":
            raise Unconvertible("it is neither a BERT nor an XLM-RoBERTa model")
        with safe_open(weights_file, "np") as weights:
            names = {n.removeprefix("bert.").removeprefix("roberta."): n for n in weights.keys()}  # noqa: SIM118
            return _Graph(config, lambda name: weights.get_tensor(names[name])).build()
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise Unconvertible(f"its files are damaged or of an unknown layout: {error}") from error


def _quantise(
    matrix: NDArray[np.float32], levels: int
) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Whole numbers, and a scale for each row."""
    scales = np.maximum(np.abs(matrix).max(axis=1), 1e-8) / levels
    return np.rint(matrix / scales[:, None]).astype(np.int8), scales.astype(np.float32)


class _Graph:
    def __init__(self, config: dict[str, Any], tensor: Callable[[str], NDArray[Any]]) -> None:
        self._config = config
        self._tensor = tensor
        self._is_bert = config["model_type"] == "bert"
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def build(self) -> bytes:
        hidden = self._embeddings()
        for layer in range(self._config["num_hidden_layers"]):
            hidden = self._layer(f"encoder.layer.{layer}", hidden)
        if any("Classification" in name for name in self._config.get("architectures", [])):
            hidden = self._classifier(hidden)
        inputs = [
            helper.make_tensor_value_info(name, TensorProto.INT64, [1, "tokens"])
            for name in ("input_ids", "token_type_ids")
        ]
        output = helper.make_tensor_value_info(hidden, TensorProto.FLOAT, None)
        graph = helper.make_graph(self._nodes, "encoder", inputs, [output], self._constants)
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(_RUNTIME, 1)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=8)
        return bytes(model.SerializeToString())

    def _embeddings(self) -> str:
        table, scales = _quantise(self._weight("embeddings.word_embeddings.weight"), 127)
        words = self._node(
            "Mul",
            self._node("Cast", self._node("Gather", table, "input_ids"), to=TensorProto.FLOAT),
            self._node("Gather", scales[:, None], "input_ids"),
        )
        # RoBERTa counts positions from after its padding token.
        first = 0 if self._is_bert else self._config["pad_token_id"] + 1
        positions = self._node(
            "Slice",
            self._weight("embeddings.position_embeddings.weight")[first:],
            np.array([0], np.int64),
            self._node("Shape", "input_ids", start=1),
        )
        types = self._weight("embeddings.token_type_embeddings.weight")
        segments = self._node("Gather", types, "token_type_ids") if self._is_bert else types[0]
        return self._normalise(
            "embeddings", self._node("Add", self._node("Add", words, positions), segments)
        )

    def _layer(self, name: str, hidden: str) -> str:
        attention = self._node(
            "MultiHeadAttention",
            *(self._dense(f"{name}.attention.self.{p}", hidden) for p in ("query", "key", "value")),
            domain=_RUNTIME,
            num_heads=self._config["num_attention_heads"],
        )
        hidden = self._residual(f"{name}.attention.output", attention, hidden)
        wide = self._dense(f"{name}.intermediate.dense", hidden)
        return self._residual(f"{name}.output", self._node("Gelu", wide, domain=_RUNTIME), hidden)

    def _classifier(self, hidden: str) -> str:
        pooler, head = (
            ("pooler.dense", "classifier")
            if self._is_bert
            else ("classifier.dense", "classifier.out_proj")
        )
        first_token = self._node("Gather", hidden, np.array(0, np.int64), axis=1)
        return self._dense(head, self._node("Tanh", self._dense(pooler, first_token)))

    def _residual(self, name: str, value: str, skipped: str) -> str:
        return self._normalise(
            name, self._node("Add", self._dense(f"{name}.dense", value), skipped)
        )

    def _normalise(self, name: str, value: str) -> str:
        return self._node(
            "LayerNormalization",
            value,
            self._weight(f"{name}.LayerNorm.weight"),
            self._weight(f"{name}.LayerNorm.bias"),
            epsilon=self._config["layer_norm_eps"],
        )

    def _dense(self, name: str, value: str) -> str:
        matrix, scales = _quantise(self._weight(f"{name}.weight"), _WEIGHT_LEVELS)
        zero_points = np.zeros(len(scales), np.int8)
        bias = self._weight(f"{name}.bias")
        return self._node(
            "DynamicQuantizeMatMul", value, matrix.T, scales, zero_points, bias, domain=_RUNTIME
        )

    def _weight(self, name: str) -> NDArray[np.float32]:
        return self._tensor(name).astype(np.float32, copy=False)

    def _node(self, operator: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = f"{operator}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def _constant(self, value: NDArray[Any]) -> str:
        name = f"constant_{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(value, name))
        return name
