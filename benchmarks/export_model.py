"""Turn a BERT-like model from the hub into an ONNX folder, for `accuracy.py --model`, `rerank.py` or a peer.

Run it in an environment of its own, with torch, transformers, onnx and onnxruntime.
"""

import argparse
import shutil
from pathlib import Path

import torch
from onnxruntime.quantization import quantize_dynamic
from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer

INPUTS = ["input_ids", "attention_mask", "token_type_ids"]


class FirstOutput(torch.nn.Module):
    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, *inputs: torch.Tensor) -> torch.Tensor:
        return self.model(**dict(zip(INPUTS, inputs, strict=True)))[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--exact", action="store_true", help="write onnx/model.onnx, without quantising")
    options = parser.parse_args()
    kind = AutoModelForSequenceClassification if options.model.startswith("cross-encoder/") else AutoModel
    model = FirstOutput(kind.from_pretrained(options.model, attn_implementation="eager")).eval()
    AutoTokenizer.from_pretrained(options.model).save_pretrained(options.folder)
    ids, exact = torch.arange(100, 116).reshape(2, 8), options.folder / "onnx" / "model.onnx"
    exact.parent.mkdir(exist_ok=True)
    torch.onnx.export(
        model,
        (ids, torch.ones_like(ids), torch.zeros_like(ids)),
        exact,
        input_names=INPUTS,
        dynamic_axes={name: {0: "texts", 1: "tokens"} for name in INPUTS},
        dynamo=False,
    )
    if not options.exact:
        quantize_dynamic(exact, options.folder / "model_quantized.onnx", per_channel=True, reduce_range=True)
        shutil.rmtree(exact.parent)


if __name__ == "__main__":
    main()
