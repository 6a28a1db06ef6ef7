"""Turn a BERT-like model from the hub into a quantised ONNX folder, for `accuracy.py --model` or `rerank.py`.

Run it in an environment of its own, with torch, transformers, onnx and onnxruntime.
"""

import argparse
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
    options = parser.parse_args()
    kind = AutoModelForSequenceClassification if options.model.startswith("cross-encoder/") else AutoModel
    model = FirstOutput(kind.from_pretrained(options.model, attn_implementation="eager")).eval()
    AutoTokenizer.from_pretrained(options.model).save_pretrained(options.folder)
    ids, exact = torch.arange(100, 108)[None], options.folder / "model.onnx"
    torch.onnx.export(
        model,
        (ids, torch.ones_like(ids), torch.zeros_like(ids)),
        exact,
        input_names=INPUTS,
        dynamic_axes={name: {1: "tokens"} for name in INPUTS},
        dynamo=False,
    )
    quantize_dynamic(exact, options.folder / "model_quantized.onnx", per_channel=True, reduce_range=True)
    exact.unlink()


if __name__ == "__main__":
    main()
